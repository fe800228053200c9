// Sums are kept in scratch space that the launch sizes and nothing clears.
extern "C" __global__ void column_sums(const int* matrix, int* sums, int rows)
{
    extern __shared__ int partial[];
    const int t = threadIdx.x;
    const int columns = blockDim.x;
#if !FAULTY
    partial[t] = 0;
#endif
    for (int row = 0; row < rows; ++row) {
        partial[t] += matrix[row * columns + t];  // fault: uninitialized
    }
    __syncthreads();
    sums[t] = partial[columns - 1 - t];
}
