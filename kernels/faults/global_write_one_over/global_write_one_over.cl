// The guard lets thread n through, which writes one element past the end of y.
__kernel void ramp(__global float* y, float step, int n)
{
    const int i = get_global_id(0);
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
