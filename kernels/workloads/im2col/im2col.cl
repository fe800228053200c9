// Unfolds NCHW images into the [plane, window_y, window_x, out_y, out_x] matrix that turns convolution into a GEMM.
// A work-item copies one whole window, so that neighbouring work-items write neighbouring addresses.
__kernel void im2col(__global const float* images, __global float* columns, int planes, int height, int width,
                     int out_height, int out_width, int window, int stride, int pad)
{
    const int out_pixels = out_height * out_width;
    const int total = planes * out_pixels;
    for (int index = get_global_id(0); index < total; index += get_global_size(0)) {
        const int plane = index / out_pixels;
        const int pixel = index % out_pixels;
        const int top = pixel / out_width * stride - pad;
        const int left = pixel % out_width * stride - pad;

        __global const float* image = images + (size_t)plane * height * width;
        __global float* column = columns + (size_t)plane * window * window * out_pixels + pixel;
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
