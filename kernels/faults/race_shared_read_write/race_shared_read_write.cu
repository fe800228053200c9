// No barrier stands between filling a tile and reading it transposed.
#define TILE 8

extern "C" __global__ void transpose(const float* matrix, float* transposed, int n)
{
    __shared__ float tile[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[y][x] = matrix[(top + y) * n + left + x];  // fault: race
#if !FAULTY
    __syncthreads();
#endif
    transposed[(left + y) * n + top + x] = tile[x][y];  // fault: race
}
