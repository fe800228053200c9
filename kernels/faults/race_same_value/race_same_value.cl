// Threads set one flag without an atomic, all to the same value.
__kernel void mark_reached(__global const int* targets, __global int* reached, int n)
{
    const int edge = get_global_id(0);
    if (edge < n) {
#if FAULTY
        reached[targets[edge]] = 1;  // fault: race (warning)
#else
        atomic_or(&reached[targets[edge]], 1);
#endif
    }
}
