// Two threads each update their half of the same byte.
__kernel void pack_nibbles(__global const uchar* digits, __global uchar* packed, int n)
{
    const int i = get_global_id(0);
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
