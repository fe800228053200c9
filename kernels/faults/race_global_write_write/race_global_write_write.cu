// Threads with the same key store their own indices in the same slot.
extern "C" __global__ void last_of_key(const int* keys, int* last, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
#if FAULTY
        last[keys[i]] = i;  // fault: race
#else
        atomicMax(&last[keys[i]], i);
#endif
    }
}
