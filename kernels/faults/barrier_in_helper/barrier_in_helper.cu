// A helper that holds a barrier is called by half of the block.
#define BLOCK 64

__device__ float swap_with_neighbour(float* tile, int t, float value)
{
    tile[t] = value;
    __syncthreads();  // fault: barrier_divergence
    return tile[t ^ 1];
}

extern "C" __global__ void swap_lower_half(const float* x, float* y)
{
    __shared__ float pairs[BLOCK];
    __shared__ float results[BLOCK];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = x[i];
#if FAULTY
    if (t < BLOCK / 2) {
        value = swap_with_neighbour(pairs, t, value);
    }
#else
    const float other = swap_with_neighbour(pairs, t, value);
    if (t < BLOCK / 2) {
        value = other;
    }
#endif
    results[t] = value;
    __syncthreads();
    y[i] = results[BLOCK - 1 - t];
}
