// A binary search stops narrowing when two candidates are left.
__kernel void lower_bounds(__global const float* sorted, __global const float* keys, __global int* positions, int n)
{
    const int i = get_global_id(0);
    const float key = keys[i];
    int low = 0, high = n;
    while (low < high) {  // fault: timeout
        const int middle = (low + high) / 2;
        if (sorted[middle] < key) {
#if FAULTY
            low = middle;
#else
            low = middle + 1;
#endif
        } else {
            high = middle;
        }
    }
    positions[i] = low;
}
