// A 32-bit word is stored behind a one-byte tag.
__kernel void serialize(__global const uint* values, __global uchar* packets, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        const uint value = values[i];
        __global uchar* packet = packets + 5 * i;
        packet[0] = 0x7f;
#if FAULTY
        *(__global uint*)(packet + 1) = value;  // fault: misaligned
#else
        for (int byte = 0; byte < 4; ++byte) {
            packet[1 + byte] = value >> (8 * byte);
        }
#endif
    }
}
