// Max pooling of NCHW images, one thread per output. Padding takes no part in the maximum.
#define LOWEST_FLOAT (-3.402823466e+38f)

__global__ void maxpool(const float* input, float* output, int planes, int in_height, int in_width, int out_height,
                        int out_width, int window, int stride, int pad)
{
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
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
    const float* image = input + (size_t)plane * in_height * in_width;

    float best = LOWEST_FLOAT;
    for (int y = max(top, 0); y < y_end; ++y) {
        for (int x = max(left, 0); x < x_end; ++x) {
            best = fmaxf(best, image[y * in_width + x]);
        }
    }
    output[index] = best;
}
