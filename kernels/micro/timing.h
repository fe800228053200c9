// The timed loop that every microbenchmark shares.
#ifndef TIMING_H
#define TIMING_H
#include "dialect.h"

#if HAS_PTX
HELPER ulong read_cycles(void) {
    ulong cycles;
    __asm__ volatile("mov.u64 %0, %%clock64;" : "=l"(cycles) : : "memory");
    return cycles;
}

HELPER uint read_sm(void) {
    uint sm;
    __asm__ volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    return sm;
}

// No warp starts before the first thread has read its clock, and that thread reads it again once all have ended.
// A warp may run on past a barrier until it reaches memory or the next barrier, so it takes two to hold it.
#define LINE_UP() __asm__ volatile("bar.sync 0; bar.sync 0;" : : : "memory")
#else
#define read_cycles() 0
#define LINE_UP()
#endif

// The first parameters of a timed kernel. It leaves the cycles of `steps` turns in clocks[slot]; slot 0 is a sink.
#define TIMING GLOBAL ulong *clocks, uint slot, uint warm, uint steps

// The same code runs `warm` turns and then `steps` turns, so that the timed pass finds its instructions cached.
#define BEGIN_TIMED                          \
    ulong elapsed = 0;                       \
    ROLLED for (uint pass = 0; pass < 2; pass++) { \
        uint turns = pass ? steps : warm;    \
        LINE_UP();                           \
        ulong started = read_cycles();       \
        LINE_UP();                           \
        ROLLED for (uint turn = 0; turn < turns; turn++) {

#define END_TIMED                            \
        }                                    \
        LINE_UP();                           \
        elapsed = read_cycles() - started;   \
    }                                        \
    if (GLOBAL_THREAD == 0) clocks[slot] = elapsed;

// Makes a value needed, at the price of a comparison.
#define KEEP(value) if ((uint)(value) == 0x9e3779b9u) clocks[0] = (value);
#endif
