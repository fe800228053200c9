// C = alpha * A * B + beta * C for row-major A (m by k) and B (k by n). A work-group of SIDE by SIDE work-items
// computes a TILE by TILE piece of C, each work-item WORK by WORK elements in registers, from slices of A and B that
// are TILE_K deep and staged in local memory.
#define SIDE (TILE / WORK)
#define THREADS (SIDE * SIDE)
#define LOADS (TILE * TILE_K / THREADS)

#if TILE % WORK != 0 || TILE * TILE_K % THREADS != 0
#error "A tile must divide evenly among the work-items"
#endif

__kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
void gemm_tiled(int m, int n, int k, float alpha, __global const float* restrict a,
                __global const float* restrict b, float beta, __global float* restrict c)
{
    __local float a_tile[TILE][TILE_K];
    __local float b_tile[TILE_K][TILE];
    const int tx = get_local_id(0);
    const int ty = get_local_id(1);
    const int first_row = get_group_id(1) * TILE;
    const int first_col = get_group_id(0) * TILE;

    float sum[WORK][WORK] = {{0.0f}};
    for (int first_k = 0; first_k < k; first_k += TILE_K) {
#pragma unroll
        for (int load = 0; load < LOADS; ++load) {
            const int element = load * THREADS + ty * SIDE + tx;
            const int a_row = first_row + element / TILE_K;
            const int a_col = first_k + element % TILE_K;
            a_tile[element / TILE_K][element % TILE_K] = a_row < m && a_col < k ? a[a_row * k + a_col] : 0.0f;
            const int b_row = first_k + element / TILE;
            const int b_col = first_col + element % TILE;
            b_tile[element / TILE][element % TILE] = b_row < k && b_col < n ? b[b_row * n + b_col] : 0.0f;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // A work-item's elements lie SIDE apart, which avoids bank conflicts here and coalesces the stores below.
#pragma unroll
        for (int p = 0; p < TILE_K; ++p) {
#pragma unroll
            for (int i = 0; i < WORK; ++i) {
                const float a_value = a_tile[ty + i * SIDE][p];
#pragma unroll
                for (int j = 0; j < WORK; ++j) {
                    sum[i][j] += a_value * b_tile[p][tx + j * SIDE];
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

#pragma unroll
    for (int i = 0; i < WORK; ++i) {
#pragma unroll
        for (int j = 0; j < WORK; ++j) {
            const int row = first_row + ty + i * SIDE;
            const int col = first_col + tx + j * SIDE;
            if (row < m && col < n) {
                c[row * n + col] = alpha * sum[i][j] + beta * c[row * n + col];
            }
        }
    }
}
