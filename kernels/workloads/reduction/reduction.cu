// One pass of a sum: block b adds up elements [b * chunk, (b + 1) * chunk), first in registers and then as a tree.
// The block size must be a power of two, with one float of shared memory per thread.
__global__ void reduction(const float* input, float* sums, unsigned int n, unsigned int chunk)
{
    extern __shared__ float partial[];
    const unsigned int tid = threadIdx.x;
    const unsigned int begin = blockIdx.x * chunk;
    const unsigned int end = min(begin + chunk, n);

    float sum = 0.0f;
    for (unsigned int i = begin + tid; i < end; i += blockDim.x) {
        sum += input[i];
    }
    partial[tid] = sum;
    __syncthreads();

    for (unsigned int offset = blockDim.x / 2; offset > 0; offset /= 2) {
        if (tid < offset) {
            partial[tid] += partial[tid + offset];
        }
        __syncthreads();
    }
    if (tid == 0) {
        sums[blockIdx.x] = partial[0];
    }
}
