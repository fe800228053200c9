// Every thread that finds a match stores its own index in one place.
extern "C" __global__ void last_above(const float* x, int* positions, float limit)
{
    __shared__ int last;
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (t == 0) {
        last = -1;
    }
    __syncthreads();
    if (x[i] > limit) {
#if FAULTY
        last = i;  // fault: race
#else
        atomicMax(&last, i);
#endif
    }
    __syncthreads();
    if (t == 0) {
        positions[blockIdx.x] = last;
    }
}
