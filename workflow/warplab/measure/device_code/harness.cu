// The harness's own kernels. harness.cl is their twin.

// Keeps the device busy while the host queues the launches that are to be timed.
extern "C" __global__ void gate(unsigned *sink, unsigned steps) {
    unsigned x = steps | 1;
    for (unsigned i = 0; i < steps; i++) {
        x ^= x << 13;
        x ^= x >> 17;
        x ^= x << 5;
    }
    if (x == 0) *sink = x;
}

// Evicts by reading: lines left dirty would be written back during the timed kernel.
extern "C" __global__ void evict(const uint4 *data, unsigned long long count, unsigned *sink) {
    unsigned long long i = blockIdx.x * (unsigned long long)blockDim.x + threadIdx.x;
    if (i >= count) return;
    uint4 v = data[i];
    if ((v.x ^ v.y ^ v.z ^ v.w) == 0x9e3779b9u) *sink = 1;
}

extern "C" __global__ void zero(uint4 *data, unsigned long long count) {
    unsigned long long i = blockIdx.x * (unsigned long long)blockDim.x + threadIdx.x;
    if (i < count) data[i] = make_uint4(0, 0, 0, 0);
}

extern "C" __global__ void differs(const uint4 *a, const uint4 *b, unsigned long long count, unsigned *flag) {
    unsigned long long i = blockIdx.x * (unsigned long long)blockDim.x + threadIdx.x;
    if (i >= count) return;
    uint4 x = a[i], y = b[i];
    if (x.x != y.x || x.y != y.y || x.z != y.z || x.w != y.w) *flag = 1;
}
