// Filters an image with a square filter of odd size, which is not flipped. Pixels outside repeat the nearest edge.
__kernel void conv2d(__global const float* restrict input, __constant float* restrict weights,
                     __global float* restrict output, int height, int width, int filter_size)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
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
