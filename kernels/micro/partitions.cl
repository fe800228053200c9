// Whether what one SM has read is near at hand for another.
#include "paths.h"
#include "turns.h"

// One SM reads all the nodes. Then each SM times its first and its second lap through a stretch of its own.
// laps: by block, the SM and the cycles of both laps, which stay 0 if the reader never came.
KERNEL first_laps(GLOBAL ulong *clocks, GLOBAL uint *flag, SOURCE, GLOBAL const ulong *offsets, uint lap_loads,
                  uint reader, GLOBAL ulong *laps) {
    if (read_sm() == reader) {
        node_t folded = 0;
        for (uint i = THREAD; i < BLOCKS * lap_loads; i += THREADS) folded ^= load_node(NODE(offsets[i]));
        KEEP(folded)
        BARRIER();
        if (THREAD == 0) announce(flag, FILLED, 0);
    }
    if (THREAD) return;
    laps[3 * BLOCK] = read_sm();
    if (!await_stage(flag, FILLED)) return;
    node_t first = NODE(offsets[BLOCK * lap_loads]);
    ROLLED for (uint lap = 1; lap <= 2; lap++) {
        node_t node = first;
        ulong started = read_cycles();
        ROLLED for (uint turn = 0; turn < lap_loads / 8; turn++) {
            UNROLLED for (uint i = 0; i < 8; i++) node = load_node(node);
        }
        KEEP(node)
        laps[3 * BLOCK + lap] = read_cycles() - started;
    }
}
