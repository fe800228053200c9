// Max pooling of NCHW images, one work-item per output. Padding takes no part in the maximum.
__kernel void maxpool(__global const float* input, __global float* output, int planes, int in_height, int in_width,
                      int out_height, int out_width, int window, int stride, int pad)
{
    const int index = get_global_id(0);
    if (index >= planes * out_height * out_width) {
        return;
    }
    const int out_x = index % out_width;
    const int out_y = index / out_width % out_height;
    const int plane = index / out_width / out_height;

    const int top = out_y * stride - pad;
    const int left = out_x * stride - pad;
    const int y_end = min(top + window, in_height);
    const int x_end = min(left + window, in_width);
    __global const float* image = input + (size_t)plane * in_height * in_width;

    float best = -FLT_MAX;
    for (int y = max(top, 0); y < y_end; ++y) {
        for (int x = max(left, 0); x < x_end; ++x) {
            best = fmax(best, image[y * in_width + x]);
        }
    }
    output[index] = best;
}
