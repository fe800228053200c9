// Threads that take different paths.
#include "timing.h"

#if HAS_PTX
// The comment makes each path's read an instruction of its own, which the compiler cannot move out of the branch.
#define STAMP(time, path) __asm__ volatile("mov.u64 %0, %%clock64; // " #path : "=l"(time) : : "memory");
#else
#define STAMP(time, path)
#endif

// Each path has constants of its own, or the compiler would make one path of them all.
#define PATH(path)                                                               \
    case path:                                                                   \
        STAMP(entered, path)                                                     \
        ROLLED for (uint round = 0; round < rounds; round++) {                   \
            UNROLLED for (uint i = 1; i <= STEPS_PER_ROUND; i++) x = x * x + ((path) * 64 + i); \
        }                                                                        \
        STAMP(left, path)                                                        \
        break;
#define PATHS_4(n) PATH(n) PATH(n + 1) PATH(n + 2) PATH(n + 3)

// Runs of `run` neighbours take the same one of `paths`.
// stamps: by thread, when it last entered and left its path, and the threads that were with it after the branch.
KERNEL diverge(TIMING, uint paths, uint run, uint rounds, GLOBAL ulong *stamps) {
    uint x = THREAD, path = THREAD / run % paths, together = 0;
    ulong entered = 0, left = 0;
    BEGIN_TIMED
    switch (path) { PATHS_4(0) PATHS_4(4) PATHS_4(8) PATHS_4(12) PATHS_4(16) PATHS_4(20) PATHS_4(24) PATHS_4(28) }
#if HAS_PTX
    __asm__ volatile("activemask.b32 %0;" : "=r"(together));
#endif
    END_TIMED
    KEEP(x)
    stamps[3 * THREAD] = entered;
    stamps[3 * THREAD + 1] = left;
    stamps[3 * THREAD + 2] = together;
}

// Each thread waits for its turn and then passes it on. Threads in lockstep cannot: the first waits for the others.
KERNEL pass_token(GLOBAL uint *served, uint max_spins) {
    volatile SHARED uint token;
    if (THREAD == 0) token = 0;
    BARRIER();
    uint spins = 0;
    while (token != THREAD && spins < max_spins) spins++;
    token = THREAD + 1;
    served[THREAD] = spins < max_spins;
}
