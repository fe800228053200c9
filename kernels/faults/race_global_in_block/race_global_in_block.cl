// A block reverses its part of an array in place, with no barrier between the loads and the stores.
__kernel void reverse_in_place(__global float* x)
{
    const int t = get_local_id(0);
    __global float* part = x + get_group_id(0) * get_local_size(0);
    const float mirrored = part[get_local_size(0) - 1 - t];  // fault: race
#if !FAULTY
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    part[t] = mirrored;  // fault: race
}
