// A pointer chase. Nodes hold addresses, so that nothing but the load lies between two loads.

// Where a buffer starts is chance, and addresses on both sides of a large boundary collide in some caches.
#define ALIGNED(nodes) (((ulong)(nodes) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT)

__kernel void link_nodes(__global char *nodes, __global const uint *order, uint count, uint stride) {
    uint i = get_global_id(0);
    if (i >= count) return;
    ulong next = ALIGNED(nodes) + (ulong)order[(i + 1) % count] * stride;
    *(__global ulong *)(ALIGNED(nodes) + (ulong)order[i] * stride) = next;
}

ulong follow(ulong node, uint steps) {
#pragma unroll 32
    for (uint i = 0; i < steps; i++) node = *(__global const ulong *)node;
    return node;
}

ulong read_cycles(void) {
    ulong cycles = 0;
#if HAS_PTX
    __asm__ volatile("mov.u64 %0, %%clock64;" : "=l"(cycles) : : "memory");
#endif
    return cycles;
}

// state: the current node's offset, the steps taken so far, and the cycles of the timed steps.
__kernel void chase(__global const char *nodes, __global ulong *state, uint warm_steps, uint timed_steps) {
    // Read first: PoCL 7.1 runs the code after a loop of no turns twice, which would repeat a `+=`.
    ulong taken = state[1];
    ulong node = follow(ALIGNED(nodes) + state[0], warm_steps);
    ulong start = read_cycles();
    node = follow(node, timed_steps);
    state[0] = node - ALIGNED(nodes);
    state[2] = read_cycles() - start;
    state[1] = taken + warm_steps + timed_steps;
}
