// Rounding to the nearest bin sends the largest values to a bin that does not exist.
extern "C" __global__ void histogram(const float* x, int* counts, int bins, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
#if FAULTY
        atomicAdd(&counts[(int)(x[i] * bins + 0.5f)], 1);  // fault: out_of_bounds
#else
        atomicAdd(&counts[(int)(x[i] * (bins - 1) + 0.5f)], 1);
#endif
    }
}
