// Whether one thread's reads evict another's.
#include "paths.h"
#include "turns.h"

// The victim is the first thread. The rival reads `rival_bytes` from `rival_offset` of the path, or else of `other`.
KERNEL contend(TIMING, GLOBAL uint *flags, uint rival_block, uint rival_thread, SOURCE, uint rival_offset,
               uint rival_bytes, GLOBAL const uint *other) {
    if (GLOBAL_THREAD == 0) {
        node_t node = NODE(THREAD);
        uint answer = 0;
        ulong elapsed = 0;
        ROLLED for (uint pass = 0; pass < 2; pass++) {
            if (pass) {
                announce(flags + slot, FILLED, (uint)node);
                answer = await_stage(flags + slot, ANSWERED);
            }
            uint turns = pass ? steps : warm;
            ulong started = read_cycles();
            ROLLED for (uint turn = 0; turn < turns; turn++) {
                UNROLLED for (uint i = 0; i < 8; i++) node = load_node(node);
            }
            KEEP(node)
            elapsed = read_cycles() - started;
        }
        clocks[slot] = was_fair(answer, rival_block) ? elapsed : 0;
    } else if (BLOCK == rival_block && THREAD == rival_thread && await_stage(flags + slot, FILLED)) {
        uint folded = 0;
        for (uint at = rival_offset; at < rival_offset + rival_bytes; at += 32) {
            folded ^= other ? other[at / 4] : (uint)load_node(NODE(at + THREAD - rival_thread));
        }
        announce(flags + slot, ANSWERED + read_sm(), folded);
    }
}
