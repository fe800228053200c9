// Shared (local) memory: latency, bank conflicts and bandwidth.
#include "timing.h"

#define CELLS 64

// Cell i leads to cell i + hop.
KERNEL shared_chase(TIMING, uint hop, GLOBAL uint *end) {
    SHARED uint cells[CELLS];
#if HAS_PTX
    uint base = SHARED_ADDRESS(cells), scale = 4;
#else
    uint base = 0, scale = 1;
#endif
    for (uint i = 0; i < CELLS; i++) cells[i] = base + (i + hop) % CELLS * scale;
    uint node = base + THREAD;
    BEGIN_TIMED
    UNROLLED for (uint i = 0; i < LOADS_PER_TURN; i++) {
#if HAS_PTX
        __asm__ volatile("ld.shared.u32 %0, [%0];" : "+r"(node) : : "memory");
#else
        node = cells[node];
#endif
    }
    END_TIMED
    *end = (node - base) / scale;
}

// Each thread loads the byte at its own offset over and over.
KERNEL conflicts(TIMING, GLOBAL const uint *offsets, uint zero) {
    SHARED uchar bytes[SHARED_BYTES];
    uint at = offsets[THREAD];
    bytes[at] = zero;
    BARRIER();
    BEGIN_TIMED
    UNROLLED for (uint i = 0; i < LOADS_PER_TURN; i++) at += bytes[at];
    END_TIMED
    KEEP(at)
}

KERNEL shared_stream(TIMING, GLOBAL uint *sums) {
    SHARED uint4 words[STREAM_THREADS * WORDS_PER_TURN + 8];
    for (uint i = THREAD; i < STREAM_THREADS * WORDS_PER_TURN + 8; i += THREADS) {
        uint4 word = {i, i * 3, i * 5, i * 7};
        words[i] = word;
    }
    BARRIER();
    uint sum = 0;
    BEGIN_TIMED
    UNROLLED for (uint i = 0; i < WORDS_PER_TURN; i++) {
        uint4 word = words[THREAD + i * STREAM_THREADS + turn % 8];
        sum += word.x + word.y + word.z + word.w;
    }
    END_TIMED
    sums[GLOBAL_THREAD] = sum;
}
