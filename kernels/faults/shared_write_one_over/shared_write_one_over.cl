// The tile has room for one halo element, but gets two.
#define BLOCK 64

__kernel void pad_and_smooth(__global const float* x, __global float* y)
{
    __local float tile[BLOCK + 1];
    const int t = get_local_id(0);
    const int i = get_global_id(0);
    tile[t] = x[i];
#if FAULTY
    if (t < 2) {
        tile[BLOCK + t] = x[i + BLOCK];  // fault: out_of_bounds
    }
#else
    if (t < 1) {
        tile[BLOCK + t] = x[i + BLOCK];
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = 0.5f * (tile[t] + tile[t + 1]);
}
