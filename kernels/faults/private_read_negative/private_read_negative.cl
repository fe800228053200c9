// The remainder of a negative shift is negative, and indexes a private array.
#define LENGTH 8

__kernel void rotate_rows(__global const float* x, __global const int* shifts, __global float* y)
{
    const int row = get_global_id(0);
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
