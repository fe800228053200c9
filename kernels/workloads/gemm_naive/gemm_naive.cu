// C = alpha * A * B + beta * C for row-major A (m by k) and B (k by n), one thread per element of C.
__global__ void gemm_naive(int m, int n, int k, float alpha, const float* a, const float* b, float beta, float* c)
{
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < m && col < n) {
        float sum = 0.0f;
        for (int i = 0; i < k; ++i) {
            sum += a[row * k + i] * b[i * n + col];
        }
        c[row * n + col] = alpha * sum + beta * c[row * n + col];
    }
}
