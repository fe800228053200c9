// Kernels whose bound is known by their construction.

KERNEL triad(GLOBAL const float *in, GLOBAL float *out, int turns) {
    int i = GLOBAL_ID(0);
    out[i] = in[i] + 3.0f * out[i];
}

KERNEL polynomial(GLOBAL const float *in, GLOBAL float *out, int turns) {
    int i = GLOBAL_ID(0);
    float x = in[i], a = x, b = 1.0f - x;
    for (int turn = 0; turn < turns; turn++) {
        a = a * x + 0.25f;
        b = b * x + 0.5f;
    }
    out[i] = a + b;
}

// Each thread copies 16 elements: neighbours with SCATTER, and otherwise one of each of its block's 16 rows.
KERNEL copy(GLOBAL const float *in, GLOBAL float *out, int turns) {
    int first = BLOCK(0) * 256 * 16;
    for (int k = 0; k < 16; k++) {
        int i = first + k * 256 + THREAD(0);
        out[SCATTER ? first + THREAD(0) * 16 + k : i] = in[i];
    }
}

// Each thread sums its own row of a tile, over and over. Without PADDING all rows start in one bank.
KERNEL rows(GLOBAL const float *in, GLOBAL float *out, int turns) {
    SHARED float tile[256 * (32 + PADDING)];
    int i = GLOBAL_ID(0), row = THREAD(0) * (32 + PADDING);
    float sum = in[i];
    for (int k = 0; k < 32; k++) tile[row + k] = sum + k;
    BARRIER();
    for (int turn = 0; turn < turns; turn++) sum += tile[row + (turn * turn + turns) % 32];
    out[i] = sum;
}

// One lane of each warp does all the work.
KERNEL lonely(GLOBAL const float *in, GLOBAL float *out, int turns) {
    int i = GLOBAL_ID(0);
    float x = in[i], a = x;
    for (int turn = 0; turn < (i % 32 ? 1 : turns); turn++) a = a * x + 0.25f;
    out[i] = a;
}

// One warp of each block follows a chain of loads, each of which misses the caches.
KERNEL chase(GLOBAL const float *in, GLOBAL float *out, int turns) {
    if (THREAD(0) >= 32) return;
    unsigned row = BLOCK(0);
    for (int turn = 0; turn < turns; turn++)
        row = (row * 1664525u + 1013904223u + (in[row * 32 + THREAD(0)] > 2.0f)) % (ELEMENTS / 32);
    out[GLOBAL_ID(0)] = row;
}

// Every block reads the same 16 KiB, over and over.
KERNEL reread(GLOBAL const float *in, GLOBAL float *out, int turns) {
    float sum = 0.0f;
    for (int turn = 0; turn < turns; turn++) {
        GLOBAL const float *part = in + THREAD(0) + (turn * turn + turns) % 64 * 32;
        for (int k = 0; k < 8; k++) sum += part[k * 256];
    }
    out[GLOBAL_ID(0)] = sum;
}
