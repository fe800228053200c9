// The imaginary parts go behind the real ones, where an allocator puts the next argument.
__kernel void split_complex(__global const float2* z, __global float* real, __global float* imaginary, int n)
{
    const int i = get_global_id(0);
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
