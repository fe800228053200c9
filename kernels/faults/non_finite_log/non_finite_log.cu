// The logarithm of an empty bin's share is minus infinity.
extern "C" __global__ void entropy_terms(const int* counts, float* terms, float total, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        const float share = counts[i] / total;
#if FAULTY
        const float surprise = -logf(share);  // fault: non_finite
#else
        const float surprise = -logf(fmaxf(share, 1.0e-30f));
#endif
        terms[i] = share * surprise;
    }
}
