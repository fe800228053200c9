// The tile has room for one halo element, but gets two.
#define BLOCK 64

extern "C" __global__ void pad_and_smooth(const float* x, float* y)
{
    __shared__ float tile[BLOCK + 1];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[t] = x[i];
#if FAULTY
    if (t < 2) {
        tile[BLOCK + t] = x[i + BLOCK];  // fault: out_of_bounds
    }
#else
    if (t < 1) {
        tile[BLOCK + t] = x[i + BLOCK];
    }
#endif
    __syncthreads();
    y[i] = 0.5f * (tile[t] + tile[t + 1]);
}
