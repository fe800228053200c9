// C = alpha * A * B + beta * C for row-major A (m by k) and B (k by n), one work-item per element of C.
__kernel void gemm_naive(int m, int n, int k, float alpha, __global const float* a, __global const float* b,
                         float beta, __global float* c)
{
    const int col = get_global_id(0);
    const int row = get_global_id(1);
    if (row < m && col < n) {
        float sum = 0.0f;
        for (int i = 0; i < k; ++i) {
            sum += a[row * k + i] * b[i * n + col];
        }
        c[row * n + col] = alpha * sum + beta * c[row * n + col];
    }
}
