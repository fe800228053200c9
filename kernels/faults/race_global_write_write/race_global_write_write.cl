// Threads with the same key store their own indices in the same slot.
__kernel void last_of_key(__global const int* keys, __global int* last, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
#if FAULTY
        last[keys[i]] = i;  // fault: race
#else
        atomic_max(&last[keys[i]], i);
#endif
    }
}
