// y = A * x for a CSR matrix. LANES work-items (a power of two) share a row, so that they read its entries together.
// A work-group is LANES by ROWS_PER_BLOCK work-items.
__kernel void spmv(int rows, __global const int* restrict row_offsets, __global const int* restrict columns,
                   __global const float* restrict values, __global const float* restrict x,
                   __global float* restrict y)
{
    __local float partial[ROWS_PER_BLOCK][LANES];
    const int lane = get_local_id(0);
    const int slot = get_local_id(1);
    const int row = get_group_id(0) * ROWS_PER_BLOCK + slot;

    float sum = 0.0f;
    if (row < rows) {
        const int end = row_offsets[row + 1];
        for (int i = row_offsets[row] + lane; i < end; i += LANES) {
            sum += values[i] * x[columns[i]];
        }
    }
    partial[slot][lane] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int offset = LANES / 2; offset > 0; offset /= 2) {
        if (lane < offset) {
            partial[slot][lane] += partial[slot][lane + offset];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane == 0 && row < rows) {
        y[row] = partial[slot][0];
    }
}
