// A matrix, reached through a pointer in a struct, is indexed with the wrong extent.
typedef struct {
    __global const float* data;
    int rows;
    int columns;
} Matrix;

float element(const Matrix* m, int row, int column)
{
#if FAULTY
    return m->data[row * m->rows + column];  // fault: out_of_bounds
#else
    return m->data[row * m->columns + column];
#endif
}

__kernel void row_sums(__global const float* data, __global float* sums, int rows, int columns)
{
    const Matrix m = {data, rows, columns};
    const int row = get_global_id(0);
    if (row < m.rows) {
        float sum = 0.0f;
        for (int column = 0; column < m.columns; ++column) {
            sum += element(&m, row, column);
        }
        sums[row] = sum;
    }
}
