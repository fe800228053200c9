// Every thread writes all its ids and sizes, some of them read in a helper, after swapping one through shared memory.
typedef struct { int value; } cell;
enum { FIELDS = 19 };

HELPER int flat_thread(void) { return (THREAD(2) * THREADS(1) + THREAD(1)) * THREADS(0) + THREAD(0); }
HELPER int flat_block(void) { return (BLOCK(2) * BLOCKS(1) + BLOCK(1)) * BLOCKS(0) + BLOCK(0); }

KERNEL k(GLOBAL int *out, int salt) {
    SHARED cell cells[512];
    int threads = THREADS(0) * THREADS(1) * THREADS(2);
    GLOBAL int *mine = out + (flat_block() * threads + flat_thread()) * FIELDS;
    for (int d = 0; d < 3; d++) {
        mine[d] += THREAD(d);
        mine[3 + d] += BLOCK(d);
        mine[6 + d] += THREADS(d);
        mine[9 + d] += BLOCKS(d);
        mine[12 + d] += GLOBAL_ID(d);
        mine[15 + d] += GLOBAL_SIZE(d);
    }
    cells[flat_thread()].value = salt + flat_thread();
#if SWAPS
    BARRIER();
    mine[18] += cells[threads - 1 - flat_thread()].value;
#else
    mine[18] += cells[flat_thread()].value;
#endif
}
