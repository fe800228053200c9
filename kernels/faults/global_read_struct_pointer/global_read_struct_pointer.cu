// A matrix, reached through a pointer in a struct, is indexed with the wrong extent.
struct Matrix {
    const float* data;
    int rows;
    int columns;
};

__device__ float element(const Matrix& m, int row, int column)
{
#if FAULTY
    return m.data[row * m.rows + column];  // fault: out_of_bounds
#else
    return m.data[row * m.columns + column];
#endif
}

extern "C" __global__ void row_sums(const float* data, float* sums, int rows, int columns)
{
    const Matrix m = {data, rows, columns};
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < m.rows) {
        float sum = 0.0f;
        for (int column = 0; column < m.columns; ++column) {
            sum += element(m, row, column);
        }
        sums[row] = sum;
    }
}
