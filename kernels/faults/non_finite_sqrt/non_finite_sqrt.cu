// The root of a negative discriminant is a NaN.
extern "C" __global__ void larger_root(const float* p, const float* q, float* roots, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        const float discriminant = 0.25f * p[i] * p[i] - q[i];
#if FAULTY
        const float distance = sqrtf(discriminant);  // fault: non_finite
#else
        const float distance = sqrtf(fmaxf(discriminant, 0.0f));
#endif
        roots[i] = distance - 0.5f * p[i];
    }
}
