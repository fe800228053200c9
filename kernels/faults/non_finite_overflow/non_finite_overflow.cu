// The squares of large components overflow, though the length would fit.
extern "C" __global__ void lengths(const float2* vectors, float* result, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        const float2 v = vectors[i];
#if FAULTY
        const float scale = 1.0f;
#else
        const float scale = fmaxf(fabsf(v.x), fabsf(v.y));
#endif
        const float x = v.x / scale, y = v.y / scale;
        const float squared = x * x + y * y;  // fault: non_finite
        result[i] = scale * sqrtf(squared);
    }
}
