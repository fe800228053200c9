// A loop whose length is chosen at launch, in segments of 64 instructions: 62 FFMA, a comparison and a branch.
#include "turns.h"

#define FMA(x) "fma.rn.f32 " x ", " x ", %4, %5;\n"
#define FOUR FMA("%0") FMA("%1") FMA("%2") FMA("%3")
#define TWENTY FOUR FOUR FOUR FOUR FOUR
#define SEGMENT(number)                                                                                    \
    __asm__ volatile(TWENTY TWENTY TWENTY FMA("%0") FMA("%1") : "+f"(w), "+f"(x), "+f"(y), "+f"(z) : "f"(c), "f"(d)); \
    if (last == (number)) continue;
#define SEGMENTS_4(n) SEGMENT(n + 1) SEGMENT(n + 2) SEGMENT(n + 3) SEGMENT(n + 4)
#define SEGMENTS_16(n) SEGMENTS_4(n) SEGMENTS_4(n + 4) SEGMENTS_4(n + 8) SEGMENTS_4(n + 12)
#define SEGMENTS_96(n) \
    SEGMENTS_16(n) SEGMENTS_16(n + 16) SEGMENTS_16(n + 32) SEGMENTS_16(n + 48) SEGMENTS_16(n + 64) SEGMENTS_16(n + 80)

// Every thread runs the first `segments`; but with `flags`, only the victim does, and between its two passes a
// rival runs all 288 if `rival_runs`.
KERNEL fetch(TIMING, DUEL, uint segments, uint rival_runs) {
    bool is_rival = flags && !IS_VICTIM;
    if (is_rival && !(IS_RIVAL && await_stage(flags + slot, FILLED))) return;
    float w = THREAD, x = w + 1, y = w + 2, z = w + 3, c = 1.0f / (slot + 1), d = slot;
    uint last = is_rival ? 0 : segments, answer = 0;
    ulong elapsed = 0;
    ROLLED for (uint pass = 0; pass < 2; pass++) {
        if (flags && pass && !is_rival) {
            announce(flags + slot, FILLED, 0);
            answer = await_stage(flags + slot, ANSWERED);
        }
        uint turns = is_rival ? rival_runs : pass ? steps : warm;
        ulong started = read_cycles();
        ROLLED for (uint turn = 0; turn < turns; turn++) {
            SEGMENTS_96(0)
            SEGMENTS_96(96)
            SEGMENTS_96(192)
        }
        elapsed = read_cycles() - started;
    }
    KEEP(w + x + y + z)
    if (is_rival) announce(flags + slot, ANSWERED, 0);
    if (flags ? !is_rival && answer >= ANSWERED : GLOBAL_THREAD == 0) clocks[slot] = elapsed;
}
