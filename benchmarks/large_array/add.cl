// Adds 1 to the bytes below 2^31 and 2 to those above, so that an index that wraps shows.
__kernel void add(__global uchar *data, ulong n) {
    size_t first = 16 * get_global_id(0);
    for (size_t i = first; i < first + 16 && i < n; i++) data[i] += 1 + (i >> 31);
}
