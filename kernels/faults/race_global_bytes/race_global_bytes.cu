// Two threads each update their half of the same byte.
extern "C" __global__ void pack_nibbles(const unsigned char* digits, unsigned char* packed, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
#if FAULTY
    if (i < n) {
        packed[i / 2] |= digits[i] << (4 * (i % 2));  // fault: race
    }
#else
    if (i < n / 2) {
        packed[i] = digits[2 * i] | digits[2 * i + 1] << 4;
    }
#endif
}
