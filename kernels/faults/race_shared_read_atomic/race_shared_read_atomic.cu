// A count is read while other threads still add to it.
extern "C" __global__ void count_above(const float* x, int* counts, float limit)
{
    __shared__ int count;
    const int t = threadIdx.x;
    if (t == 0) {
        count = 0;
    }
    __syncthreads();
    if (x[blockIdx.x * blockDim.x + threadIdx.x] > limit) {
        atomicAdd(&count, 1);  // fault: race
    }
#if !FAULTY
    __syncthreads();
#endif
    if (t == 0) {
        counts[blockIdx.x] = count;  // fault: race
    }
}
