// Warpgroup matrix products. They need the target sm_90a, which NVIDIA's OpenCL compiler lacks: so HIDDEN makes
// comments of them, which the host restores in the PTX.
#include "timing.h"

#define TEN(p) "acc" #p "0, acc" #p "1, acc" #p "2, acc" #p "3, acc" #p "4, acc" #p "5, acc" #p "6, acc" #p "7, " \
               "acc" #p "8, acc" #p "9, "
#define ACCUMULATORS TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) \
                     "acc120, acc121, acc122, acc123, acc124, acc125, acc126, acc127"
#define WGMMA(accumulates, a, b)                                                                              \
    __asm__ volatile(HIDDEN "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {" ACCUMULATORS "}, %0, %1, " accumulates \
                 ", 1, 1, 0, 0;" : : "l"(a), "l"(b) : "memory")
#define FENCE() __asm__ volatile(HIDDEN "wgmma.fence.sync.aligned;" : : : "memory")
#define COMPLETE() __asm__ volatile(HIDDEN "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : : : "memory")

// Rows of 64 halves in the 128-byte swizzle, with 1024 bytes from one group of eight rows to the next.
HELPER ulong descriptor(uint address) { return address >> 4 | 1ul << 16 | 64ul << 32 | 1ul << 62; }

// tiles: the 64 rows of A, then the 256 of B. Each warpgroup adds up their product; `out` gets a thread's first sum.
KERNEL products(TIMING, GLOBAL const uint4 *tiles, GLOBAL float *out) {
    SHARED uint4 rows[(64 + 256) * 8] __attribute__((aligned(1024)));
    for (uint i = THREAD; i < (64 + 256) * 8; i += THREADS) rows[i] = tiles[i];
    __asm__ volatile("fence.proxy.async.shared::cta;" : : : "memory");
    BARRIER();
    ulong a = descriptor(SHARED_ADDRESS(rows)), b = descriptor(SHARED_ADDRESS(rows + 64 * 8));
    __asm__ volatile(".reg .f32 acc<128>;");
    FENCE();
    WGMMA("0", a, b);
    COMPLETE();
    BEGIN_TIMED
    FENCE();
    UNROLLED for (uint i = 0; i < PRODUCTS_PER_TURN; i++) WGMMA("1", a + i % 4 * 2, b + i % 4 * 2);
    COMPLETE();
    END_TIMED
    float first;
    __asm__ volatile("mov.f32 %0, acc0;" : "=f"(first));
    out[GLOBAL_THREAD] = first;
}
