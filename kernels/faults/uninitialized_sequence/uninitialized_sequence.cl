// The first launch leaves the ends of a buffer unset, and the second reads them.
__kernel void gradient(__global const float* x, __global float* slope, int n)
{
    const int i = get_global_id(0);
    if (i > 0 && i < n - 1) {
        slope[i] = 0.5f * (x[i + 1] - x[i - 1]);
    }
#if !FAULTY
    if (i == 0 || i == n - 1) {
        slope[i] = 0.0f;
    }
#endif
}

__kernel void descend(__global float* x, __global const float* slope, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        x[i] -= 0.1f * slope[i];  // fault: uninitialized
    }
}
