// Independent loads through one of the paths to memory.
#include "paths.h"

KERNEL fill_words(GLOBAL char *source, uint count) {
    uint i = GLOBAL_THREAD;
    if (i < count) ((GLOBAL uint *)FIRST_BYTE(source))[i] = i * 2654435761u;
}

// A block reads `chunks` chunks over and over: with `own`, its own; else the first ones, starting at a place of its
// own. `apart` is 0 for a broadcast.
KERNEL stream(TIMING, SOURCE, GLOBAL uint *sums, uint chunks, uint own, uint apart) {
    uint base = own ? BLOCK * chunks : 0, chunk = (uint)((ulong)BLOCK * chunks / BLOCKS);
    uint lanes = apart ? STREAM_THREADS : 1, sum = 0;
    BEGIN_TIMED
    uint first = (base + chunk) * WORDS_PER_TURN * lanes + THREAD * apart;
    UNROLLED for (uint i = 0; i < WORDS_PER_TURN; i++) {
        uint4 word = LOAD_WORD(first + i * lanes);
        sum += word.x + word.y + word.z + word.w;
    }
    chunk = chunk + 1 == chunks ? 0 : chunk + 1;
    END_TIMED
    sums[GLOBAL_THREAD] = sum;
}
