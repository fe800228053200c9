// A filter that the host sets is indexed by the offset from its centre, which is negative.
__kernel void convolve(__global const float* x, __global float* y, int radius, int n, __constant float* weights)
{
    const int i = get_global_id(0);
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
