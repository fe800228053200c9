// Adds the histogram of n bytes to counts. Each block counts in shared memory, to keep global atomics rare.
#define BINS 256

extern "C" __global__ void histogram(const unsigned char* __restrict__ data, unsigned int* __restrict__ counts,
                                     unsigned int n)
{
    __shared__ unsigned int bins[BINS];
    for (unsigned int bin = threadIdx.x; bin < BINS; bin += blockDim.x) {
        bins[bin] = 0;
    }
    __syncthreads();

    const unsigned int first = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned int threads = gridDim.x * blockDim.x;
    const uchar4* quads = reinterpret_cast<const uchar4*>(data);
    for (unsigned int i = first; i < n / 4; i += threads) {
        const uchar4 quad = quads[i];
        atomicAdd(&bins[quad.x], 1u);
        atomicAdd(&bins[quad.y], 1u);
        atomicAdd(&bins[quad.z], 1u);
        atomicAdd(&bins[quad.w], 1u);
    }
    if (first < n % 4) {
        atomicAdd(&bins[data[n - 1 - first]], 1u);
    }
    __syncthreads();

    for (unsigned int bin = threadIdx.x; bin < BINS; bin += blockDim.x) {
        if (bins[bin] != 0) {
            atomicAdd(&counts[bin], bins[bin]);
        }
    }
}
