// The first row reads the row above it, at a negative index.
extern "C" __global__ void vertical_edges(const float* image, float* edges, int width, int height)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) {
        return;
    }
#if FAULTY
    const float above = image[(y - 1) * width + x];  // fault: out_of_bounds
#else
    const float above = image[max(y - 1, 0) * width + x];
#endif
    edges[y * width + x] = fabsf(image[y * width + x] - above);
}
