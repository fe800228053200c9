// The last thread reads one element past the end of x.
extern "C" __global__ void forward_difference(const float* x, float* slope, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
#if FAULTY
    if (i < n) {
        slope[i] = x[i + 1] - x[i];  // fault: out_of_bounds
    }
#else
    if (i < n - 1) {
        slope[i] = x[i + 1] - x[i];
    }
#endif
}
