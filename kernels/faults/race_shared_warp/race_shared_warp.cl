// A reduction counts on the 32 threads of a warp running in step.
#define WARP 32

__kernel void warp_sums(__global const int* x, __global int* sums)
{
    volatile __local int partial[WARP];
    const int t = get_local_id(0);
    partial[t] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = WARP / 2; step > 0; step /= 2) {
        if (t < step) {
            partial[t] += partial[t + step];  // fault: race
        }
#if !FAULTY
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    if (t == 0) {
        sums[get_group_id(0)] = partial[0];
    }
}
