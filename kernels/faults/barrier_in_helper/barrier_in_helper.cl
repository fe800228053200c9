// A helper that holds a barrier is called by half of the block.
#define BLOCK 64

float swap_with_neighbour(__local float* tile, int t, float value)
{
    tile[t] = value;
    barrier(CLK_LOCAL_MEM_FENCE);  // fault: barrier_divergence
    return tile[t ^ 1];
}

__kernel void swap_lower_half(__global const float* x, __global float* y)
{
    __local float pairs[BLOCK];
    __local float results[BLOCK];
    const int t = get_local_id(0);
    const int i = get_global_id(0);
    float value = x[i];
#if FAULTY
    if (t < BLOCK / 2) {
        value = swap_with_neighbour(pairs, t, value);
    }
#else
    const float other = swap_with_neighbour(pairs, t, value);
    if (t < BLOCK / 2) {
        value = other;
    }
#endif
    results[t] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = results[BLOCK - 1 - t];
}
