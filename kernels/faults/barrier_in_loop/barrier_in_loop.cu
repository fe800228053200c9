// Threads leave a loop with barriers after different numbers of rounds.
#define BLOCK 64

extern "C" __global__ void pair_products(const float* x, float* sums, int n)
{
    __shared__ float tile[BLOCK];
    const int t = threadIdx.x;
    float sum = 0.0f;
#if FAULTY
    for (int i = t; i < n; i += BLOCK) {
#else
    for (int i = t; i - t < n; i += BLOCK) {
#endif
        tile[t] = i < n ? x[i] : 0.0f;
        __syncthreads();  // fault: barrier_divergence
        sum += tile[t] * tile[t ^ 1];
        __syncthreads();
    }
    tile[t] = sum;
    __syncthreads();
    sums[t] = sum + tile[t ^ 1];
}
