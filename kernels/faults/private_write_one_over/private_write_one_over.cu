// A full stack takes one more element.
#define DEPTH 8

extern "C" __global__ void median_positive(const float* x, float* middle, int length)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    float kept[DEPTH];
    int count = 0;
    for (int j = 0; j < length; ++j) {
        const float value = x[row * length + j];
#if FAULTY
        if (value > 0.0f && count <= DEPTH) {
#else
        if (value > 0.0f && count < DEPTH) {
#endif
            kept[count++] = value;  // fault: out_of_bounds
        }
    }
    middle[row] = count > 0 ? kept[count / 2] : 0.0f;
}
