// One thread clears the total while other blocks already add to it.
extern "C" __global__ void total(const int* x, int* sum, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
#if FAULTY
    if (i == 0) {
        *sum = 0;  // fault: race
    }
    __syncthreads();
#endif
    if (i < n) {
        atomicAdd(sum, x[i]);  // fault: race
    }
}
