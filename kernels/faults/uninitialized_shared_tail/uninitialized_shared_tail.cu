// The last block sums the whole tile, though it loaded only a part.
#define BLOCK 64

extern "C" __global__ void block_sums(const float* x, float* sums, int n)
{
    __shared__ float tile[BLOCK];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
#if FAULTY
    if (i < n) {
        tile[t] = x[i];
    }
#else
    tile[t] = i < n ? x[i] : 0.0f;
#endif
    __syncthreads();
    if (t == 0) {
        float sum = 0.0f;
        for (int j = 0; j < BLOCK; ++j) {
            sum += tile[j];  // fault: uninitialized
        }
        sums[blockIdx.x] = sum;
    }
}
