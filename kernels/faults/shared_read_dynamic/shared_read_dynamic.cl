// Reversing a tile whose size the launch sets, thread 0 reads one element past it.
__kernel void reverse_blocks(__global const float* x, __global float* y, __local float* tile)
{
    const int t = get_local_id(0);
    const int i = get_global_id(0);
    tile[t] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#if FAULTY
    y[i] = tile[get_local_size(0) - t];  // fault: out_of_bounds
#else
    y[i] = tile[get_local_size(0) - 1 - t];
#endif
}
