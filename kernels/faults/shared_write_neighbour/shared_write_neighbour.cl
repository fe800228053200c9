// Clearing runs over the length of the longer array, from the shorter one into its neighbour.
#define BLOCK 64
#define BINS 16

__kernel void count_digits(__global const int* x, __global int* counts)
{
    __local int bins[BINS];
    __local int values[BLOCK];
    const int t = get_local_id(0);
#if FAULTY
    bins[t] = 0;  // fault: out_of_bounds
#else
    if (t < BINS) {
        bins[t] = 0;
    }
#endif
    values[t] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < BINS) {
        for (int j = 0; j < BLOCK; ++j) {
            bins[t] += values[j] % BINS == t;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    counts[get_global_id(0)] = bins[values[t] % BINS];
}
