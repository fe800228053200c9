// Softmax of each row of a matrix, one work-group of BLOCK_SIZE work-items (a power of two) per row.

// Both reductions give every work-item the result, and leave scratch free for reuse.
static inline float block_max(float value, __local float* scratch)
{
    const int tid = get_local_id(0);
    scratch[tid] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int offset = BLOCK_SIZE / 2; offset > 0; offset /= 2) {
        if (tid < offset) {
            scratch[tid] = fmax(scratch[tid], scratch[tid + offset]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    const float result = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

static inline float block_sum(float value, __local float* scratch)
{
    const int tid = get_local_id(0);
    scratch[tid] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int offset = BLOCK_SIZE / 2; offset > 0; offset /= 2) {
        if (tid < offset) {
            scratch[tid] += scratch[tid + offset];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    const float result = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

__kernel void softmax(__global const float* restrict logits, __global float* restrict probabilities, int cols)
{
    __local float scratch[BLOCK_SIZE];
    __global const float* in = logits + get_group_id(0) * cols;
    __global float* out = probabilities + get_group_id(0) * cols;

    // Subtracting the row's maximum keeps the exponentials from overflowing.
    float peak = -FLT_MAX;
    for (int col = get_local_id(0); col < cols; col += BLOCK_SIZE) {
        peak = fmax(peak, in[col]);
    }
    peak = block_max(peak, scratch);

    float sum = 0.0f;
    for (int col = get_local_id(0); col < cols; col += BLOCK_SIZE) {
        sum += exp(in[col] - peak);
    }
    const float scale = 1.0f / block_sum(sum, scratch);

    for (int col = get_local_id(0); col < cols; col += BLOCK_SIZE) {
        out[col] = exp(in[col] - peak) * scale;
    }
}
