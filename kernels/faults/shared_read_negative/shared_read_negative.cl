// The first threads of a scan read before the start of the tile.
#define BLOCK 64

__kernel void block_scan(__global const int* x, __global int* sums)
{
    __local int tile[BLOCK];
    const int t = get_local_id(0);
    const int i = get_global_id(0);
    tile[t] = x[i];
    for (int step = 1; step < BLOCK; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
#if FAULTY
        const int before = tile[t - step];  // fault: out_of_bounds
#else
        const int before = t >= step ? tile[t - step] : 0;
#endif
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[t] += before;
    }
    sums[i] = tile[t];
}
