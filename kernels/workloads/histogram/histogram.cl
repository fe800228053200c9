// Adds the histogram of n bytes to counts. Each work-group counts in local memory, to keep global atomics rare.
#define BINS 256

__kernel void histogram(__global const uchar* restrict data, __global uint* restrict counts, uint n)
{
    __local uint bins[BINS];
    for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0)) {
        bins[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint first = get_global_id(0);
    const uint threads = get_global_size(0);
    __global const uchar4* quads = (__global const uchar4*)data;
    for (uint i = first; i < n / 4; i += threads) {
        const uchar4 quad = quads[i];
        atomic_inc(&bins[quad.x]);
        atomic_inc(&bins[quad.y]);
        atomic_inc(&bins[quad.z]);
        atomic_inc(&bins[quad.w]);
    }
    if (first < n % 4) {
        atomic_inc(&bins[data[n - 1 - first]]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0)) {
        if (bins[bin] != 0) {
            atomic_add(&counts[bin], bins[bin]);
        }
    }
}
