// A barrier orders one block only, but the last thread reads what the next block writes.
extern "C" __global__ void square_and_pair(const float* x, float* squares, float* pairs, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int next = (i + 1) % n;
    squares[i] = x[i] * x[i];  // fault: race
    __syncthreads();
#if FAULTY
    pairs[i] = squares[i] + squares[next];  // fault: race
#else
    const bool same_block = threadIdx.x + 1 < blockDim.x;
    pairs[i] = squares[i] + (same_block ? squares[next] : x[next] * x[next]);
#endif
}
