// The harness's own kernels. harness.cu is their twin.

// Keeps the device busy while the host queues the launches that are to be timed.
__kernel void gate(__global uint *sink, uint steps) {
    uint x = steps | 1;
    for (uint i = 0; i < steps; i++) {
        x ^= x << 13;
        x ^= x >> 17;
        x ^= x << 5;
    }
    if (x == 0) *sink = x;
}

// Evicts by reading: lines left dirty would be written back during the timed kernel.
__kernel void evict(__global const uint4 *data, ulong count, __global uint *sink) {
    size_t i = get_global_id(0);
    if (i >= count) return;
    uint4 v = data[i];
    if ((v.x ^ v.y ^ v.z ^ v.w) == 0x9e3779b9u) *sink = 1;
}

__kernel void zero(__global uint4 *data, ulong count) {
    size_t i = get_global_id(0);
    if (i < count) data[i] = (uint4)(0);
}

__kernel void differs(__global const uint4 *a, __global const uint4 *b, ulong count, __global uint *flag) {
    size_t i = get_global_id(0);
    if (i < count && any(a[i] != b[i])) *flag = 1;
}
