// Streaming kernels over whole 16-byte words. The launch covers the arrays exactly.

// Folds WORDS_PER_THREAD words into one number, so that the loads count and the stores hardly do.
extern "C" __global__ void stream_read(const uint4 *__restrict__ in, unsigned *__restrict__ folded) {
    size_t first = (size_t)blockIdx.x * blockDim.x * WORDS_PER_THREAD + threadIdx.x;
    unsigned x = 0;
#pragma unroll
    for (int k = 0; k < WORDS_PER_THREAD; k++) {
        uint4 v = in[first + k * blockDim.x];
        x ^= v.x ^ v.y ^ v.z ^ v.w;
    }
    folded[(size_t)blockIdx.x * blockDim.x + threadIdx.x] = x;
}

// Every word differs, so that memory compression gains nothing.
extern "C" __global__ void stream_write(uint4 *out) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    unsigned x = 4 * (unsigned)i;
    out[i] = make_uint4(x * 2654435761u, (x + 1) * 2654435761u, (x + 2) * 2654435761u, (x + 3) * 2654435761u);
}

extern "C" __global__ void stream_copy(const uint4 *__restrict__ in, uint4 *__restrict__ out) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}
