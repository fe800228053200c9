// The root of a negative discriminant is a NaN.
__kernel void larger_root(__global const float* p, __global const float* q, __global float* roots, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        const float discriminant = 0.25f * p[i] * p[i] - q[i];
#if FAULTY
        const float distance = sqrt(discriminant);  // fault: non_finite
#else
        const float distance = sqrt(fmax(discriminant, 0.0f));
#endif
        roots[i] = distance - 0.5f * p[i];
    }
}
