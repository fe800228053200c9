// Softmax of each row of a matrix, one block of BLOCK_SIZE threads (a power of two) per row.
#define LOWEST_FLOAT (-3.402823466e+38f)

// Both reductions give every thread the result, and leave scratch free for reuse.
__device__ inline float block_max(float value, float* scratch)
{
    const int tid = threadIdx.x;
    scratch[tid] = value;
    __syncthreads();
    for (int offset = BLOCK_SIZE / 2; offset > 0; offset /= 2) {
        if (tid < offset) {
            scratch[tid] = fmaxf(scratch[tid], scratch[tid + offset]);
        }
        __syncthreads();
    }
    const float result = scratch[0];
    __syncthreads();
    return result;
}

__device__ inline float block_sum(float value, float* scratch)
{
    const int tid = threadIdx.x;
    scratch[tid] = value;
    __syncthreads();
    for (int offset = BLOCK_SIZE / 2; offset > 0; offset /= 2) {
        if (tid < offset) {
            scratch[tid] += scratch[tid + offset];
        }
        __syncthreads();
    }
    const float result = scratch[0];
    __syncthreads();
    return result;
}

__global__ void softmax(const float* __restrict__ logits, float* __restrict__ probabilities, int cols)
{
    __shared__ float scratch[BLOCK_SIZE];
    const float* in = logits + (size_t)blockIdx.x * cols;
    float* out = probabilities + (size_t)blockIdx.x * cols;

    // Subtracting the row's maximum keeps the exponentials from overflowing.
    float peak = LOWEST_FLOAT;
    for (int col = threadIdx.x; col < cols; col += BLOCK_SIZE) {
        peak = fmaxf(peak, in[col]);
    }
    peak = block_max(peak, scratch);

    float sum = 0.0f;
    for (int col = threadIdx.x; col < cols; col += BLOCK_SIZE) {
        sum += expf(in[col] - peak);
    }
    const float scale = 1.0f / block_sum(sum, scratch);

    for (int col = threadIdx.x; col < cols; col += BLOCK_SIZE) {
        out[col] = expf(in[col] - peak) * scale;
    }
}
