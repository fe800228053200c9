// A reduction counts on the 32 threads of a warp running in step.
#define WARP 32

extern "C" __global__ void warp_sums(const int* x, int* sums)
{
    volatile __shared__ int partial[WARP];
    const int t = threadIdx.x;
    partial[t] = x[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    for (int step = WARP / 2; step > 0; step /= 2) {
        if (t < step) {
            partial[t] += partial[t + step];  // fault: race
        }
#if !FAULTY
        __syncwarp();
#endif
    }
    if (t == 0) {
        sums[blockIdx.x] = partial[0];
    }
}
