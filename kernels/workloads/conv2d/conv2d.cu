// Filters an image with a square filter of odd size, which is not flipped. Pixels outside repeat the nearest edge.
__device__ inline int clamp(int value, int low, int high)
{
    return min(max(value, low), high);
}

__global__ void conv2d(const float* __restrict__ input, const float* __restrict__ weights,
                       float* __restrict__ output, int height, int width, int filter_size)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) {
        return;
    }
    const int radius = filter_size / 2;
    float sum = 0.0f;
    for (int i = 0; i < filter_size; ++i) {
        const int row = clamp(y + i - radius, 0, height - 1);
        for (int j = 0; j < filter_size; ++j) {
            const int col = clamp(x + j - radius, 0, width - 1);
            sum += weights[i * filter_size + j] * input[row * width + col];
        }
    }
    output[y * width + x] = sum;
}
