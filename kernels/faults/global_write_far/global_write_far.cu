// A row's length in bytes is used as one in elements, which writes far beyond the matrix.
extern "C" __global__ void set_first_column(float* matrix, int pitch_bytes, int rows)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
#if FAULTY
        matrix[row * pitch_bytes] = 1.0f;  // fault: out_of_bounds
#else
        matrix[row * (pitch_bytes / sizeof(float))] = 1.0f;
#endif
    }
}
