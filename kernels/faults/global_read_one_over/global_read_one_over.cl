// The last thread reads one element past the end of x.
__kernel void forward_difference(__global const float* x, __global float* slope, int n)
{
    const int i = get_global_id(0);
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
