// The imaginary parts go behind the real ones, where an allocator puts the next argument.
extern "C" __global__ void split_complex(const float2* z, float* real, float* imaginary, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        const float2 value = z[i];
        real[i] = value.x;
#if FAULTY
        real[n + i] = value.y;  // fault: out_of_bounds
#else
        imaginary[i] = value.y;
#endif
    }
}
