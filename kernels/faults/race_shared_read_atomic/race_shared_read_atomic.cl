// A count is read while other threads still add to it.
__kernel void count_above(__global const float* x, __global int* counts, float limit)
{
    __local int count;
    const int t = get_local_id(0);
    if (t == 0) {
        count = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x[get_global_id(0)] > limit) {
        atomic_add(&count, 1);  // fault: race
    }
#if !FAULTY
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (t == 0) {
        counts[get_group_id(0)] = count;  // fault: race
    }
}
