// A helper, two calls deep, clamps to n instead of n - 1.
__device__ float clamped(const float* samples, int i, int n)
{
#if FAULTY
    return samples[min(max(i, 0), n)];  // fault: out_of_bounds
#else
    return samples[min(max(i, 0), n - 1)];
#endif
}

__device__ float interpolated(const float* samples, float position, int n)
{
    const int left = (int)position;
    const float weight = position - left;
    return (1.0f - weight) * clamped(samples, left, n) + weight * clamped(samples, left + 1, n);
}

extern "C" __global__ void stretch(const float* samples, float* stretched, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 2 * n) {
        stretched[i] = interpolated(samples, 0.5f * i, n);
    }
}
