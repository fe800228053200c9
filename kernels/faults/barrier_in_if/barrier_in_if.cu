// Only the threads that have an element reach the first barrier.
#define BLOCK 64

extern "C" __global__ void subtract_first(const float* x, float* y, int n)
{
    __shared__ float tile[BLOCK];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = 0.0f;
#if FAULTY
    if (i < n) {
        tile[t] = x[i];
        __syncthreads();  // fault: barrier_divergence
        value = tile[t] - tile[0];
    }
#else
    if (i < n) {
        tile[t] = x[i];
    }
    __syncthreads();
    if (i < n) {
        value = tile[t] - tile[0];
    }
#endif
    __syncthreads();
    tile[t] = value;
    __syncthreads();
    if (i < n) {
        y[i] = value + tile[t ^ 1];
    }
}
