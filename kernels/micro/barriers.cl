// What a barrier costs, and whom it waits for.
#include "timing.h"

KERNEL barriers(TIMING) {
    volatile SHARED uint cells[MAX_THREADS];
    BEGIN_TIMED
    UNROLLED for (uint i = 0; i < BARRIERS_PER_TURN; i++) {
#if HAS_PTX
        __asm__ volatile("bar.sync 0;" : : : "memory");
#else
        // A compiler may drop a barrier that orders nothing.
        cells[THREAD] = turn;
        BARRIER();
#endif
    }
    END_TIMED
}

// The last thread spins, before the barrier, on a flag that the first sets after it.
KERNEL spin_before_barrier(GLOBAL uint *seen, uint max_spins) {
    volatile SHARED uint flag;
    if (THREAD == 0) flag = 0;
    BARRIER();
    if (THREAD == THREADS - 1) {
        for (uint spins = 0; !flag && spins < max_spins; spins++) continue;
        *seen = flag;
    }
    BARRIER();
    if (THREAD == 0) flag = 1;
}

#if HAS_INDEPENDENT_THREADS
// Threads below `split` dawdle, set a flag, and then reach a barrier or exit. The rest read the flag after a barrier
// in the other arm of the branch. Unlike bar.sync, barrier.sync is defined there.
KERNEL split_barrier(GLOBAL uint *seen, uint max_spins, uint split, uint exits) {
    volatile SHARED uint flag;
    if (THREAD == 0) flag = 0;
    BARRIER();
    if (THREAD < split) {
        for (uint spins = 0; !flag && spins < max_spins; spins++) continue;
        flag = 1;
        if (exits) return;
        __asm__ volatile("barrier.sync 0; // first arm" : : : "memory");
    } else {
        __asm__ volatile("barrier.sync 0; // second arm" : : : "memory");
        if (THREAD == THREADS - 1) *seen = flag;
    }
}
#endif
