// Counts the blocks that are on the device at once.
#include "dialect.h"

#ifdef __CUDACC__
extern __shared__ uint scratch[];
#define SCRATCH
#else
#define SCRATCH , __local uint *scratch
#endif

// counts: the blocks that are running, and the most that have been.
KERNEL occupy(GLOBAL uint *counts, uint spins, GLOBAL volatile uint *never SCRATCH) {
    if (THREAD == 0) {
        atomic_max(counts + 1, atomic_add(counts, 1u) + 1);
        uint x = spins | 1;
        ROLLED for (uint i = 0; i < spins; i++) x = x * x + 1;
        atomic_add(counts, x == 0x9e3779b9u ? 0u : ~0u);
    }
    BARRIER();
    // Never run. It needs more registers than any cap allows, so that the kernel gets exactly its cap.
    if (never) {
        uint live[LIVE_VALUES];
        scratch[THREAD] = spins;
        UNROLLED for (uint i = 0; i < LIVE_VALUES; i++) live[i] = never[i];
        BARRIER();
        UNROLLED for (uint i = 0; i < LIVE_VALUES; i++) never[i] = live[LIVE_VALUES - 1 - i] + scratch[0];
    }
}
