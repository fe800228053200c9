// A pointer chase through one of the paths to memory.
#include "paths.h"

#ifndef TABLE
KERNEL link_nodes(GLOBAL char *source, GLOBAL const ulong *offsets, uint count) {
    uint i = GLOBAL_THREAD;
    if (i < count) *(GLOBAL node_t *)(FIRST_BYTE(source) + offsets[i]) = NODE(offsets[(i + 1) % count]);
}

// One block reads the nodes in the chase's order. That leaves the caches as a lap would, far sooner.
KERNEL touch(GLOBAL ulong *clocks, SOURCE, GLOBAL const ulong *offsets, uint count) {
    node_t folded = 0;
    for (uint first = 0; first < count; first += THREADS) {
        folded ^= load_node(NODE(offsets[min(first + THREAD, count - 1)]));
        LINE_UP();
    }
    KEEP(folded)
}
#endif

// state: the current node's offset, and the turns taken so far.
KERNEL chase(TIMING, SOURCE, GLOBAL ulong *state) {
    // Read first: PoCL 7.1 runs the code after a loop of no turns twice, which would repeat a `+=`.
    ulong taken = state[1];
    // THREAD is 0, but keeps the compiler from the separate units that serve values common to a warp.
    node_t node = NODE(state[THREAD]);
    BEGIN_TIMED
    UNROLLED for (uint i = 0; i < LOADS_PER_TURN; i++) node = load_node(node);
    END_TIMED
    state[0] = OFFSET(node);
    state[1] = taken + warm + steps;
}
