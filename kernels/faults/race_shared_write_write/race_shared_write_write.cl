// Every thread that finds a match stores its own index in one place.
__kernel void last_above(__global const float* x, __global int* positions, float limit)
{
    __local int last;
    const int t = get_local_id(0);
    const int i = get_global_id(0);
    if (t == 0) {
        last = -1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x[i] > limit) {
#if FAULTY
        last = i;  // fault: race
#else
        atomic_max(&last, i);
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0) {
        positions[get_group_id(0)] = last;
    }
}
