// The product is added to an output that nothing has set.
__kernel void matrix_times_vector(__global const float* matrix, __global const float* x, __global float* y, int n)
{
    const int row = get_global_id(0);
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
