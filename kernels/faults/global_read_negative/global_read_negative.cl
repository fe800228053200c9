// The first row reads the row above it, at a negative index.
__kernel void vertical_edges(__global const float* image, __global float* edges, int width, int height)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= width || y >= height) {
        return;
    }
#if FAULTY
    const float above = image[(y - 1) * width + x];  // fault: out_of_bounds
#else
    const float above = image[max(y - 1, 0) * width + x];
#endif
    edges[y * width + x] = fabs(image[y * width + x] - above);
}
