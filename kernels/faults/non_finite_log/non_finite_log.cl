// The logarithm of an empty bin's share is minus infinity.
__kernel void entropy_terms(__global const int* counts, __global float* terms, float total, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        const float share = counts[i] / total;
#if FAULTY
        const float surprise = -log(share);  // fault: non_finite
#else
        const float surprise = -log(fmax(share, 1.0e-30f));
#endif
        terms[i] = share * surprise;
    }
}
