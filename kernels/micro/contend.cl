// Whether one thread's reads evict another's.
#include "paths.h"
#include "turns.h"

// The rival reads `rival_bytes` from `rival_offset` of the path, or else of `other`.
KERNEL contend(TIMING, DUEL, SOURCE, uint rival_offset, uint rival_bytes, GLOBAL const uint *other) {
    if (IS_VICTIM) {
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
        if (answer >= ANSWERED) clocks[slot] = elapsed;
    } else if (IS_RIVAL && await_stage(flags + slot, FILLED)) {
        uint folded = 0;
        for (uint at = rival_offset; at < rival_offset + rival_bytes; at += 32) {
            folded ^= other ? other[at / 4] : (uint)load_node(NODE(at + THREAD - rival_thread));
        }
        announce(flags + slot, ANSWERED, folded);
    }
}
