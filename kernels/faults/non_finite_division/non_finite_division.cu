// The mean of an empty group divides by zero.
extern "C" __global__ void group_means(const float* sums, const int* counts, float* means, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
#if FAULTY
        const float mean = sums[i] / counts[i];  // fault: non_finite
#else
        const float mean = sums[i] / max(counts[i], 1);
#endif
        means[i] = 100.0f * mean;
    }
}
