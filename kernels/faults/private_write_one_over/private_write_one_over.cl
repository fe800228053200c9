// A full stack takes one more element.
#define DEPTH 8

__kernel void median_positive(__global const float* x, __global float* middle, int length)
{
    const int row = get_global_id(0);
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
