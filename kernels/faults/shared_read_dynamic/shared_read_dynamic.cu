// Reversing a tile whose size the launch sets, thread 0 reads one element past it.
extern "C" __global__ void reverse_blocks(const float* x, float* y)
{
    extern __shared__ float tile[];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[t] = x[i];
    __syncthreads();
#if FAULTY
    y[i] = tile[blockDim.x - t];  // fault: out_of_bounds
#else
    y[i] = tile[blockDim.x - 1 - t];
#endif
}
