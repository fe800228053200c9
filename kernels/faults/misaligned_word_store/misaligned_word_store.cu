// A 32-bit word is stored behind a one-byte tag.
extern "C" __global__ void serialize(const unsigned int* values, unsigned char* packets, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        const unsigned int value = values[i];
        unsigned char* packet = packets + 5 * i;
        packet[0] = 0x7f;
#if FAULTY
        *reinterpret_cast<unsigned int*>(packet + 1) = value;  // fault: misaligned
#else
        for (int byte = 0; byte < 4; ++byte) {
            packet[1 + byte] = value >> (8 * byte);
        }
#endif
    }
}
