// The last vector load starts inside x and ends outside it.
extern "C" __global__ void sums_of_four(const float* x, float* sums, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
#if FAULTY
    const bool whole = 4 * i < n;
#else
    const bool whole = 4 * i + 3 < n;
#endif
    if (whole) {
        const float4 v = reinterpret_cast<const float4*>(x)[i];  // fault: out_of_bounds
        sums[i] = v.x + v.y + v.z + v.w;
    } else if (4 * i < n) {
        float sum = 0.0f;
        for (int j = 4 * i; j < n; ++j) {
            sum += x[j];
        }
        sums[i] = sum;
    }
}
