// Rounding to the nearest bin sends the largest values to a bin that does not exist.
__kernel void histogram(__global const float* x, __global int* counts, int bins, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
#if FAULTY
        atomic_add(&counts[(int)(x[i] * bins + 0.5f)], 1);  // fault: out_of_bounds
#else
        atomic_add(&counts[(int)(x[i] * (bins - 1) + 0.5f)], 1);
#endif
    }
}
