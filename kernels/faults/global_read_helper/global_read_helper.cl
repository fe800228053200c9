// A helper, two calls deep, clamps to n instead of n - 1.
float clamped(__global const float* samples, int i, int n)
{
#if FAULTY
    return samples[min(max(i, 0), n)];  // fault: out_of_bounds
#else
    return samples[min(max(i, 0), n - 1)];
#endif
}

float interpolated(__global const float* samples, float position, int n)
{
    const int left = (int)position;
    const float weight = position - left;
    return (1.0f - weight) * clamped(samples, left, n) + weight * clamped(samples, left + 1, n);
}

__kernel void stretch(__global const float* samples, __global float* stretched, int n)
{
    const int i = get_global_id(0);
    if (i < 2 * n) {
        stretched[i] = interpolated(samples, 0.5f * i, n);
    }
}
