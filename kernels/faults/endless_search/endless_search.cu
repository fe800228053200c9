// A binary search stops narrowing when two candidates are left.
extern "C" __global__ void lower_bounds(const float* sorted, const float* keys, int* positions, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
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
