// The shared memory of another block of a cluster.
#include "timing.h"

#define CLUSTER_KERNEL extern "C" __global__ void __cluster_dims__(2, 1, 1)
#define CLUSTER_BARRIER() asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" : : : "memory")

HELPER uint in_block(const void *pointer, uint rank) {
    uint address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(SHARED_ADDRESS(pointer)), "r"(rank));
    return address;
}

// The first block follows a cell of the second that leads to itself.
CLUSTER_KERNEL remote_chase(TIMING, uint *stayed) {
    __shared__ uint cell;
    cell = in_block(&cell, BLOCK);
    uint node = in_block(&cell, 1 + THREAD);
    CLUSTER_BARRIER();
    if (BLOCK == 0) {
        BEGIN_TIMED
        UNROLLED for (uint i = 0; i < LOADS_PER_TURN; i++) asm volatile("ld.shared::cluster.u32 %0, [%0];" : "+r"(node));
        END_TIMED
        *stayed = node == in_block(&cell, 1);
    }
    CLUSTER_BARRIER();
}

// Each block reads the other's words, which hold that block's number.
CLUSTER_KERNEL remote_stream(TIMING, uint *sums) {
    __shared__ uint4 words[STREAM_THREADS * WORDS_PER_TURN];
    for (uint i = THREAD; i < STREAM_THREADS * WORDS_PER_TURN; i += THREADS) words[i] = make_uint4(BLOCK, i, i, i);
    uint first = in_block(words + THREAD, BLOCK % 2 ^ 1), sum = 0;
    CLUSTER_BARRIER();
    BEGIN_TIMED
    UNROLLED for (uint i = 0; i < WORDS_PER_TURN; i++) {
        uint x, y, z, w;
        asm volatile("ld.volatile.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "r"(first + i * STREAM_THREADS * 16));
        sum += x + (y ^ z) + (y ^ w);
    }
    END_TIMED
    CLUSTER_BARRIER();
    sums[GLOBAL_THREAD] = sum;
}
