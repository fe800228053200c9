// The first launch leaves the ends of a buffer unset, and the second reads them.
extern "C" __global__ void gradient(const float* x, float* slope, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) {
        slope[i] = 0.5f * (x[i + 1] - x[i - 1]);
    }
#if !FAULTY
    if (i == 0 || i == n - 1) {
        slope[i] = 0.0f;
    }
#endif
}

extern "C" __global__ void descend(float* x, const float* slope, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        x[i] -= 0.1f * slope[i];  // fault: uninitialized
    }
}
