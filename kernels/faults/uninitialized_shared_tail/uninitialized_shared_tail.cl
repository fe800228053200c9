// The last block sums the whole tile, though it loaded only a part.
#define BLOCK 64

__kernel void block_sums(__global const float* x, __global float* sums, int n)
{
    __local float tile[BLOCK];
    const int t = get_local_id(0);
    const int i = get_global_id(0);
#if FAULTY
    if (i < n) {
        tile[t] = x[i];
    }
#else
    tile[t] = i < n ? x[i] : 0.0f;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0) {
        float sum = 0.0f;
        for (int j = 0; j < BLOCK; ++j) {
            sum += tile[j];  // fault: uninitialized
        }
        sums[get_group_id(0)] = sum;
    }
}
