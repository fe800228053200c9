// Unfolds NCHW images into the [plane, window_y, window_x, out_y, out_x] matrix that turns convolution into a GEMM.
// A thread copies one whole window, so that neighbouring threads write neighbouring addresses.
__global__ void im2col(const float* images, float* columns, int planes, int height, int width, int out_height,
                       int out_width, int window, int stride, int pad)
{
    const int out_pixels = out_height * out_width;
    const int total = planes * out_pixels;
    for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < total; index += gridDim.x * blockDim.x) {
        const int plane = index / out_pixels;
        const int pixel = index % out_pixels;
        const int top = pixel / out_width * stride - pad;
        const int left = pixel % out_width * stride - pad;

        const float* image = images + (size_t)plane * height * width;
        float* column = columns + (size_t)plane * window * window * out_pixels + pixel;
        for (int dy = 0; dy < window; ++dy) {
            for (int dx = 0; dx < window; ++dx) {
                const int y = top + dy;
                const int x = left + dx;
                const bool inside = y >= 0 && y < height && x >= 0 && x < width;
                column[(dy * window + dx) * out_pixels] = inside ? image[y * width + x] : 0.0f;
            }
        }
    }
}
