// Each thread makes the accesses that a table gives it, in rounds with a barrier between them.
// An entry is 4 * index + kind, and kind 0 is no access.
KERNEL k(GLOBAL const int *script, GLOBAL int *cells, GLOBAL int *sums) {
    SHARED int tile[CELLS];
    if (THREAD(0) == 0) {
        for (int i = 0; i < CELLS; i++) tile[i] = i;
    }
    int sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        FULL_BARRIER();
        int entry = script[round * GLOBAL_SIZE(0) + GLOBAL_ID(0)], kind = entry & 3, index = entry >> 2;
        if (kind == 1) sum += MEMORY[index];
        if (kind == 2) MEMORY[index] = 1000 * round + GLOBAL_ID(0);
        if (kind == 3) ATOMIC_ADD(&MEMORY[index], 1);
    }
    sums[GLOBAL_ID(0)] = sum;
}
