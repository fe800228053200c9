// Sums are kept in scratch space that the launch sizes and nothing clears.
__kernel void column_sums(__global const int* matrix, __global int* sums, int rows, __local int* partial)
{
    const int t = get_local_id(0);
    const int columns = get_local_size(0);
#if !FAULTY
    partial[t] = 0;
#endif
    for (int row = 0; row < rows; ++row) {
        partial[t] += matrix[row * columns + t];  // fault: uninitialized
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[t] = partial[columns - 1 - t];
}
