// Two threads take turns at a cache: the victim fills it, the rival reads other data, the victim times its own again.
// The flag is reached through atomics with no fence, as a fence would empty the L1.
#include "timing.h"

#define MAX_SPINS 100000
#define FILLED 1
#define ANSWERED 2

// Returns the flag, which is below `stage` if the other thread never came.
HELPER uint await_stage(GLOBAL uint *flag, uint stage) {
    uint seen = 0;
    ROLLED for (uint spins = 0; seen < stage && spins < MAX_SPINS; spins++) seen = atomic_max(flag, 0u);
    return seen;
}

// `loaded` ties the signal to the loads before it.
HELPER void announce(GLOBAL uint *flag, uint stage, uint loaded) { atomic_max(flag, stage + (loaded == 0x9e3779b9u)); }

// The two are named by their SMs: the same block lands on another SM from one launch to the next.
#define DUEL GLOBAL uint *flags, uint victim_sm, uint rival_sm, uint rival_thread
#define IS_VICTIM (read_sm() == victim_sm && THREAD == 0)
#define IS_RIVAL (read_sm() == rival_sm && THREAD == rival_thread)
