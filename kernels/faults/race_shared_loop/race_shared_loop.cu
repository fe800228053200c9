// The next tile is stored while slower threads still read the current one.
#define BLOCK 64

extern "C" __global__ void rank(const float* x, int* ranks, int n)
{
    __shared__ float tile[BLOCK];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float own = x[i];
    int smaller = 0;
    for (int start = 0; start < n; start += BLOCK) {
        tile[t] = x[start + t];  // fault: race
        __syncthreads();
        for (int j = 0; j < BLOCK; ++j) {
            smaller += tile[j] < own;  // fault: race
        }
#if !FAULTY
        __syncthreads();
#endif
    }
    ranks[i] = smaller;
}
