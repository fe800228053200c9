// Adds 1 to the bytes below 2^31 and 2 to those above, so that an index that wraps shows.
__global__ void add(unsigned char *data, size_t n) {
    size_t first = 16 * (blockIdx.x * (size_t)blockDim.x + threadIdx.x);
    for (size_t i = first; i < first + 16 && i < n; i++) data[i] += 1 + (i >> 31);
}
