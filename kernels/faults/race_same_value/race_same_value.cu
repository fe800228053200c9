// Threads set one flag without an atomic, all to the same value.
extern "C" __global__ void mark_reached(const int* targets, int* reached, int n)
{
    const int edge = blockIdx.x * blockDim.x + threadIdx.x;
    if (edge < n) {
#if FAULTY
        reached[targets[edge]] = 1;  // fault: race (warning)
#else
        atomicOr(&reached[targets[edge]], 1);
#endif
    }
}
