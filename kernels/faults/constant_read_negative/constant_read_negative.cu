// A filter that the host sets is indexed by the offset from its centre, which is negative.
__constant__ float weights[5];

extern "C" __global__ void convolve(const float* x, float* y, int radius, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < radius || i >= n - radius) {
        return;
    }
    float sum = 0.0f;
    for (int offset = -radius; offset <= radius; ++offset) {
        const float sample = x[i + offset];
#if FAULTY
        sum += weights[offset] * sample;  // fault: out_of_bounds
#else
        sum += weights[offset + radius] * sample;
#endif
    }
    y[i] = sum;
}
