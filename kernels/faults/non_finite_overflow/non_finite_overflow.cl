// The squares of large components overflow, though the length would fit.
__kernel void lengths(__global const float2* vectors, __global float* result, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        const float2 v = vectors[i];
#if FAULTY
        const float scale = 1.0f;
#else
        const float scale = fmax(fabs(v.x), fabs(v.y));
#endif
        const float x = v.x / scale, y = v.y / scale;
        const float squared = x * x + y * y;  // fault: non_finite
        result[i] = scale * sqrt(squared);
    }
}
