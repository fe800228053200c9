// The remainder of a negative shift is negative, and indexes a private array.
#define LENGTH 8

extern "C" __global__ void rotate_rows(const float* x, const int* shifts, float* y)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    const int shift = shifts[row];
    float values[LENGTH];
    for (int j = 0; j < LENGTH; ++j) {
        values[j] = x[row * LENGTH + j];
    }
    for (int j = 0; j < LENGTH; ++j) {
#if FAULTY
        y[row * LENGTH + j] = values[(j + shift) % LENGTH];  // fault: out_of_bounds
#else
        y[row * LENGTH + j] = values[(j + shift + LENGTH) % LENGTH];
#endif
    }
}
