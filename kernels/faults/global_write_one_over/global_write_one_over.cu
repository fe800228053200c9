// The guard lets thread n through, which writes one element past the end of y.
extern "C" __global__ void ramp(float* y, float step, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
#if FAULTY
    if (i <= n) {
        y[i] = step * i;  // fault: out_of_bounds
    }
#else
    if (i < n) {
        y[i] = step * i;
    }
#endif
}
