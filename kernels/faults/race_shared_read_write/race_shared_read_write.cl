// No barrier stands between filling a tile and reading it transposed.
#define TILE 8

__kernel void transpose(__global const float* matrix, __global float* transposed, int n)
{
    __local float tile[TILE][TILE];
    const int x = get_local_id(0), y = get_local_id(1);
    const int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    tile[y][x] = matrix[(top + y) * n + left + x];  // fault: race
#if !FAULTY
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    transposed[(left + y) * n + top + x] = tile[x][y];  // fault: race
}
