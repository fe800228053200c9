// Clearing runs over the length of the longer array, from the shorter one into its neighbour.
#define BLOCK 64
#define BINS 16

extern "C" __global__ void count_digits(const int* x, int* counts)
{
    __shared__ int bins[BINS];
    __shared__ int values[BLOCK];
    const int t = threadIdx.x;
#if FAULTY
    bins[t] = 0;  // fault: out_of_bounds
#else
    if (t < BINS) {
        bins[t] = 0;
    }
#endif
    values[t] = x[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    if (t < BINS) {
        for (int j = 0; j < BLOCK; ++j) {
            bins[t] += values[j] % BINS == t;
        }
    }
    __syncthreads();
    counts[blockIdx.x * blockDim.x + threadIdx.x] = bins[values[t] % BINS];
}
