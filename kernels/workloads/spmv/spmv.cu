// y = A * x for a CSR matrix. LANES threads (a power of two) share a row, so that they read its entries together.
// A block is LANES by ROWS_PER_BLOCK threads.
extern "C" __global__ void spmv(int rows, const int* __restrict__ row_offsets, const int* __restrict__ columns,
                                const float* __restrict__ values, const float* __restrict__ x,
                                float* __restrict__ y)
{
    __shared__ float partial[ROWS_PER_BLOCK][LANES];
    const int lane = threadIdx.x;
    const int slot = threadIdx.y;
    const int row = blockIdx.x * ROWS_PER_BLOCK + slot;

    float sum = 0.0f;
    if (row < rows) {
        const int end = row_offsets[row + 1];
        for (int i = row_offsets[row] + lane; i < end; i += LANES) {
            sum += values[i] * x[columns[i]];
        }
    }
    partial[slot][lane] = sum;
    __syncthreads();

    for (int offset = LANES / 2; offset > 0; offset /= 2) {
        if (lane < offset) {
            partial[slot][lane] += partial[slot][lane + offset];
        }
        __syncthreads();
    }
    if (lane == 0 && row < rows) {
        y[row] = partial[slot][0];
    }
}
