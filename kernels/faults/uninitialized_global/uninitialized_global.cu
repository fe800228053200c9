// The product is added to an output that nothing has set.
extern "C" __global__ void matrix_times_vector(const float* matrix, const float* x, float* y, int n)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n) {
        float sum = 0.0f;
        for (int column = 0; column < n; ++column) {
            sum += matrix[row * n + column] * x[column];
        }
#if FAULTY
        y[row] += sum;  // fault: uninitialized
#else
        y[row] = sum;
#endif
    }
}
