// Only the threads that have an element reach the first barrier.
#define BLOCK 64

__kernel void subtract_first(__global const float* x, __global float* y, int n)
{
    __local float tile[BLOCK];
    const int t = get_local_id(0);
    const int i = get_global_id(0);
    float value = 0.0f;
#if FAULTY
    if (i < n) {
        tile[t] = x[i];
        barrier(CLK_LOCAL_MEM_FENCE);  // fault: barrier_divergence
        value = tile[t] - tile[0];
    }
#else
    if (i < n) {
        tile[t] = x[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) {
        value = tile[t] - tile[0];
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[t] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) {
        y[i] = value + tile[t ^ 1];
    }
}
