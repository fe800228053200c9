// A pointer chase. Nodes hold addresses, so that nothing but the load lies between two loads.
typedef unsigned long long u64;

// Where a buffer starts is chance, and addresses on both sides of a large boundary collide in some caches.
#define ALIGNED(nodes) (((u64)(nodes) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT)

extern "C" __global__ void link_nodes(char *nodes, const unsigned *order, unsigned count, unsigned stride) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    *(u64 *)(ALIGNED(nodes) + (u64)order[i] * stride) = ALIGNED(nodes) + (u64)order[(i + 1) % count] * stride;
}

// A pointer read from memory could point anywhere, and would get a generic load.
__device__ u64 follow(u64 node, unsigned steps) {
#pragma unroll 32
    for (unsigned i = 0; i < steps; i++) asm volatile("ld.global.u64 %0, [%0];" : "+l"(node) : : "memory");
    return node;
}

// state: the current node's offset, the steps taken so far, and the cycles of the timed steps.
extern "C" __global__ void chase(const char *nodes, u64 *state, unsigned warm_steps, unsigned timed_steps) {
    u64 node = follow(ALIGNED(nodes) + state[0], warm_steps);
    u64 start = clock64();
    node = follow(node, timed_steps);
    state[0] = node - ALIGNED(nodes);
    state[2] = clock64() - start;
    state[1] += warm_steps + timed_steps;
}
