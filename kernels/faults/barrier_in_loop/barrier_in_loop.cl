// Threads leave a loop with barriers after different numbers of rounds.
#define BLOCK 64

__kernel void pair_products(__global const float* x, __global float* sums, int n)
{
    __local float tile[BLOCK];
    const int t = get_local_id(0);
    float sum = 0.0f;
#if FAULTY
    for (int i = t; i < n; i += BLOCK) {
#else
    for (int i = t; i - t < n; i += BLOCK) {
#endif
        tile[t] = i < n ? x[i] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);  // fault: barrier_divergence
        sum += tile[t] * tile[t ^ 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    tile[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[t] = sum + tile[t ^ 1];
}
