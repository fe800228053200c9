// Bilinear resizing of NCHW images, with samples at pixel centres. The third dimension runs over the planes.
static inline float source_coordinate(int index, float scale)
{
    return fmax(((float)index + 0.5f) * scale - 0.5f, 0.0f);
}

static inline float blend(float a, float b, float weight)
{
    return (1.0f - weight) * a + weight * b;
}

__kernel void upsample_bilinear(__global const float* restrict input, __global float* restrict output,
                                int in_height, int in_width, int out_height, int out_width, float scale_y,
                                float scale_x)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    const size_t plane = get_group_id(2);
    if (x >= out_width || y >= out_height) {
        return;
    }
    const float source_x = source_coordinate(x, scale_x);
    const float source_y = source_coordinate(y, scale_y);
    const int x0 = (int)source_x;
    const int y0 = (int)source_y;
    const int x1 = min(x0 + 1, in_width - 1);
    const int y1 = min(y0 + 1, in_height - 1);
    const float weight_x = source_x - (float)x0;
    const float weight_y = source_y - (float)y0;

    __global const float* image = input + plane * in_height * in_width;
    const float top = blend(image[y0 * in_width + x0], image[y0 * in_width + x1], weight_x);
    const float bottom = blend(image[y1 * in_width + x0], image[y1 * in_width + x1], weight_x);
    output[(plane * out_height + y) * out_width + x] = blend(top, bottom, weight_y);
}
