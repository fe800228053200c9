// One explicit step of the heat equation with the five-point Laplacian and insulated edges.
// A block of TILE_X by TILE_Y threads stages its cells, and a halo one cell wide, in shared memory.
extern "C" __global__ void stencil(const float* input, float* output, int height, int width, float rate)
{
    __shared__ float tile[TILE_Y + 2][TILE_X + 2];
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int tx = threadIdx.x + 1;
    const int ty = threadIdx.y + 1;

    // Repeating the edge cells insulates the boundary, and keeps threads beyond it in bounds.
    const int col = min(x, width - 1);
    const int row = min(y, height - 1);
    const float centre = input[row * width + col];
    tile[ty][tx] = centre;
    if (tx == 1) {
        tile[ty][0] = input[row * width + max(col - 1, 0)];
    }
    if (tx == TILE_X) {
        tile[ty][TILE_X + 1] = input[row * width + min(col + 1, width - 1)];
    }
    if (ty == 1) {
        tile[0][tx] = input[max(row - 1, 0) * width + col];
    }
    if (ty == TILE_Y) {
        tile[TILE_Y + 1][tx] = input[min(row + 1, height - 1) * width + col];
    }
    __syncthreads();

    if (x < width && y < height) {
        const float neighbours = tile[ty - 1][tx] + tile[ty + 1][tx] + tile[ty][tx - 1] + tile[ty][tx + 1];
        output[y * width + x] = centre + rate * (neighbours - 4.0f * centre);
    }
}
