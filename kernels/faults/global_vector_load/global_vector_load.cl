// The last vector load starts inside x and ends outside it.
__kernel void sums_of_four(__global const float* x, __global float* sums, int n)
{
    const int i = get_global_id(0);
#if FAULTY
    const bool whole = 4 * i < n;
#else
    const bool whole = 4 * i + 3 < n;
#endif
    if (whole) {
        const float4 v = vload4(i, x);  // fault: out_of_bounds
        sums[i] = v.x + v.y + v.z + v.w;
    } else if (4 * i < n) {
        float sum = 0.0f;
        for (int j = 4 * i; j < n; ++j) {
            sum += x[j];
        }
        sums[i] = sum;
    }
}
