// One explicit step of the heat equation with the five-point Laplacian and insulated edges.
// A work-group of TILE_X by TILE_Y work-items stages its cells, and a halo one cell wide, in local memory.
__kernel void stencil(__global const float* input, __global float* output, int height, int width, float rate)
{
    __local float tile[TILE_Y + 2][TILE_X + 2];
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    const int tx = get_local_id(0) + 1;
    const int ty = get_local_id(1) + 1;

    // Repeating the edge cells insulates the boundary, and keeps work-items beyond it in bounds.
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
    barrier(CLK_LOCAL_MEM_FENCE);

    if (x < width && y < height) {
        const float neighbours = tile[ty - 1][tx] + tile[ty + 1][tx] + tile[ty][tx - 1] + tile[ty][tx + 1];
        output[y * width + x] = centre + rate * (neighbours - 4.0f * centre);
    }
}
