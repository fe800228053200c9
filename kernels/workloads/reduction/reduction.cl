// One pass of a sum: work-group b adds up elements [b * chunk, (b + 1) * chunk), first in registers and then as a tree.
// The work-group size must be a power of two, with one float of local memory per work-item.
__kernel void reduction(__global const float* input, __global float* sums, uint n, uint chunk, __local float* partial)
{
    const uint tid = get_local_id(0);
    const uint begin = get_group_id(0) * chunk;
    const uint end = min(begin + chunk, n);

    float sum = 0.0f;
    for (uint i = begin + tid; i < end; i += get_local_size(0)) {
        sum += input[i];
    }
    partial[tid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint offset = get_local_size(0) / 2; offset > 0; offset /= 2) {
        if (tid < offset) {
            partial[tid] += partial[tid + offset];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (tid == 0) {
        sums[get_group_id(0)] = partial[0];
    }
}
