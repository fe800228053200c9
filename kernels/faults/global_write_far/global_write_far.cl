// A row's length in bytes is used as one in elements, which writes far beyond the matrix.
__kernel void set_first_column(__global float* matrix, int pitch_bytes, int rows)
{
    const int row = get_global_id(0);
    if (row < rows) {
#if FAULTY
        matrix[row * pitch_bytes] = 1.0f;  // fault: out_of_bounds
#else
        matrix[row * (pitch_bytes / sizeof(float))] = 1.0f;
#endif
    }
}
