// The first threads of a scan read before the start of the tile.
#define BLOCK 64

extern "C" __global__ void block_scan(const int* x, int* sums)
{
    __shared__ int tile[BLOCK];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[t] = x[i];
    for (int step = 1; step < BLOCK; step *= 2) {
        __syncthreads();
#if FAULTY
        const int before = tile[t - step];  // fault: out_of_bounds
#else
        const int before = t >= step ? tile[t - step] : 0;
#endif
        __syncthreads();
        tile[t] += before;
    }
    sums[i] = tile[t];
}
