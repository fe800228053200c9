// The mean of an empty group divides by zero.
__kernel void group_means(__global const float* sums, __global const int* counts, __global float* means, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
#if FAULTY
        const float mean = sums[i] / counts[i];  // fault: non_finite
#else
        const float mean = sums[i] / max(counts[i], 1);
#endif
        means[i] = 100.0f * mean;
    }
}
