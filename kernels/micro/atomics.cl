// Atomic additions to 32-bit counters, of which `sharers` neighbouring threads have one in common.
#include "timing.h"

// Each adds what the one before it returned. With a `gap` it moves on, as some addresses are nearer than others.
#define CHAIN(counter, gap)                                                                \
    uint x = one;                                                                      \
    BEGIN_TIMED                                                                        \
    UNROLLED for (uint i = 0; i < ATOMICS_PER_TURN; i++) {                           \
        x = atomic_add(counter + (turn * ATOMICS_PER_TURN + i) % PLACES * (gap), x);   \
    }                                                                                  \
    END_TIMED                                                                          \
    KEEP(x)

#define FLOOD(counter, gap)                                                            \
    BEGIN_TIMED                                                                        \
    UNROLLED for (uint i = 0; i < ATOMICS_PER_TURN; i++) atomic_add(counter, one);     \
    END_TIMED

#define PARAMETERS TIMING, GLOBAL uint *counters, uint sharers, uint one

#define IN_SHARED_MEMORY(loop)            \
    SHARED uint cells[MAX_THREADS];       \
    cells[THREAD] = 0;                    \
    BARRIER();                            \
    loop(cells + THREAD / sharers, 0)     \
    BARRIER();                            \
    counters[GLOBAL_THREAD] = cells[THREAD];

KERNEL global_chain(PARAMETERS) { CHAIN(counters + GLOBAL_THREAD / sharers, GAP) }
KERNEL global_flood(PARAMETERS) { FLOOD(counters + GLOBAL_THREAD / sharers, GAP) }
KERNEL shared_chain(PARAMETERS) { IN_SHARED_MEMORY(CHAIN) }
KERNEL shared_flood(PARAMETERS) { IN_SHARED_MEMORY(FLOOD) }
