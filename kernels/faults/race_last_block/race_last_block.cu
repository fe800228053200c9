// The last block adds up the others' sums, which no fence has published.
#define BLOCK 64

extern "C" __global__ void sum_in_one_launch(const int* x, volatile int* partial, unsigned int* tickets, int* total)
{
    __shared__ int tile[BLOCK];
    __shared__ int is_last;
    const int t = threadIdx.x;
    tile[t] = x[blockIdx.x * blockDim.x + threadIdx.x];
    for (int step = BLOCK / 2; step > 0; step /= 2) {
        __syncthreads();
        if (t < step) {
            tile[t] += tile[t + step];
        }
    }
    if (t == 0) {
        partial[blockIdx.x] = tile[0];  // fault: race
#if !FAULTY
        __threadfence();
#endif
        is_last = atomicAdd(tickets, 1) == gridDim.x - 1;
#if !FAULTY
        __threadfence();
#endif
    }
    __syncthreads();
    if (is_last && t < gridDim.x) {
        atomicAdd(total, partial[t]);  // fault: race
    }
}
