// Per-channel mean and biased variance of an NCHW tensor. One block of BLOCK_X by BLOCK_Y threads per channel.
// Welford's update needs a single pass and, unlike a sum of squares, does not cancel.
#define THREADS (BLOCK_X * BLOCK_Y)  // A power of two.

typedef struct {
    float mean;
    float m2;  // Sum of squared deviations from the mean.
    int count;
} Moments;

__device__ inline Moments merge(Moments a, Moments b)
{
    Moments both;
    both.count = a.count + b.count;
    const float share = (float)b.count / (float)max(both.count, 1);
    const float delta = b.mean - a.mean;
    both.mean = a.mean + delta * share;
    both.m2 = a.m2 + b.m2 + delta * delta * (float)a.count * share;
    return both;
}

__global__ void batchnorm(const float* __restrict__ input, float* __restrict__ mean, float* __restrict__ variance,
                          int batch, int channels, int pixels)
{
    __shared__ Moments partial[THREADS];
    const int channel = blockIdx.x;
    const int tid = threadIdx.y * BLOCK_X + threadIdx.x;

    Moments own = {0.0f, 0.0f, 0};
    for (int image = threadIdx.y; image < batch; image += BLOCK_Y) {
        const float* plane = input + ((size_t)image * channels + channel) * pixels;
        for (int i = threadIdx.x; i < pixels; i += BLOCK_X) {
            const float value = plane[i];
            const float delta = value - own.mean;
            own.count += 1;
            own.mean += delta / (float)own.count;
            own.m2 += delta * (value - own.mean);
        }
    }
    partial[tid] = own;
    __syncthreads();

    for (int offset = THREADS / 2; offset > 0; offset /= 2) {
        if (tid < offset) {
            partial[tid] = merge(partial[tid], partial[tid + offset]);
        }
        __syncthreads();
    }
    if (tid == 0) {
        mean[channel] = partial[0].mean;
        variance[channel] = partial[0].m2 / (float)partial[0].count;
    }
}
