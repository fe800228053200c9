// C = alpha * A * B + beta * C for row-major A (m by k) and B (k by n).
// A block of SIDE by SIDE threads computes a TILE by TILE piece of C, each thread WORK by WORK elements in registers,
// from slices of A and B that are TILE_K deep and staged in shared memory.
#define SIDE (TILE / WORK)
#define THREADS (SIDE * SIDE)
#define LOADS (TILE * TILE_K / THREADS)

#if TILE % WORK != 0 || TILE * TILE_K % THREADS != 0
#error "A tile must divide evenly among the threads"
#endif

extern "C" __global__ void __launch_bounds__(THREADS)
gemm_tiled(int m, int n, int k, float alpha, const float* __restrict__ a, const float* __restrict__ b, float beta,
           float* __restrict__ c)
{
    __shared__ float a_tile[TILE][TILE_K];
    __shared__ float b_tile[TILE_K][TILE];
    const int tx = threadIdx.x;
    const int ty = threadIdx.y;
    const int first_row = blockIdx.y * TILE;
    const int first_col = blockIdx.x * TILE;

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
        __syncthreads();

        // A thread's elements lie SIDE apart, which avoids bank conflicts here and coalesces the stores below.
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
        __syncthreads();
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
