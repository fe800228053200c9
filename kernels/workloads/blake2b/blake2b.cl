// Unkeyed BLAKE2b-512 (RFC 7693) of `count` messages of `words` 64-bit words each, one work-item per message.
// Messages and digests are interleaved, word i of message m at [i * count + m], so that accesses coalesce.
#define PARAMETERS 0x01010040u  // Depth 1, fanout 1, no key, 64 bytes of digest.

__constant ulong IV[8] = {
    0x6a09e667f3bcc908UL, 0xbb67ae8584caa73bUL, 0x3c6ef372fe94f82bUL, 0xa54ff53a5f1d36f1UL,
    0x510e527fade682d1UL, 0x9b05688c2b3e6c1fUL, 0x1f83d9abfb41bd6bUL, 0x5be0cd19137e2179UL,
};

static inline ulong rotr(ulong x, uint bits)
{
    return rotate(x, (ulong)(64 - bits));
}

#define G(a, b, c, d, x, y)  \
    do {                     \
        a += b + (x);        \
        d = rotr(d ^ a, 32); \
        c += d;              \
        b = rotr(b ^ c, 24); \
        a += b + (y);        \
        d = rotr(d ^ a, 16); \
        c += d;              \
        b = rotr(b ^ c, 63); \
    } while (0)

// The permutation is given as literals, so that the message block stays in registers.
#define ROUND(s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12, s13, s14, s15) \
    do {                                                                            \
        G(v[0], v[4], v[8], v[12], m[s0], m[s1]);                                   \
        G(v[1], v[5], v[9], v[13], m[s2], m[s3]);                                   \
        G(v[2], v[6], v[10], v[14], m[s4], m[s5]);                                  \
        G(v[3], v[7], v[11], v[15], m[s6], m[s7]);                                  \
        G(v[0], v[5], v[10], v[15], m[s8], m[s9]);                                  \
        G(v[1], v[6], v[11], v[12], m[s10], m[s11]);                                \
        G(v[2], v[7], v[8], v[13], m[s12], m[s13]);                                 \
        G(v[3], v[4], v[9], v[14], m[s14], m[s15]);                                 \
    } while (0)

static inline void compress(ulong h[8], const ulong m[16], ulong bytes, bool last)
{
    ulong v[16];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        v[i] = h[i];
        v[i + 8] = IV[i];
    }
    v[12] ^= bytes;  // The upper half of the 128-bit counter is zero.
    if (last) {
        v[14] = ~v[14];
    }

    ROUND(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    ROUND(14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3);
    ROUND(11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4);
    ROUND(7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8);
    ROUND(9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13);
    ROUND(2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9);
    ROUND(12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11);
    ROUND(13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10);
    ROUND(6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5);
    ROUND(10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0);
    ROUND(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    ROUND(14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3);

#pragma unroll
    for (int i = 0; i < 8; ++i) {
        h[i] ^= v[i] ^ v[i + 8];
    }
}

__kernel void blake2b(__global const ulong* messages, __global ulong* digests, uint count, uint words)
{
    const uint message = get_global_id(0);
    if (message >= count) {
        return;
    }
    ulong h[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        h[i] = IV[i];
    }
    h[0] ^= PARAMETERS;

    // An empty message still takes one block.
    const uint blocks = max((words + 15) / 16, 1u);
    for (uint block = 0; block < blocks; ++block) {
        ulong m[16];
#pragma unroll
        for (int i = 0; i < 16; ++i) {
            const uint word = block * 16 + i;
            m[i] = word < words ? messages[(size_t)word * count + message] : 0;
        }
        const ulong bytes = (ulong)min((block + 1) * 16, words) * 8;
        compress(h, m, bytes, block == blocks - 1);
    }

#pragma unroll
    for (int i = 0; i < 8; ++i) {
        digests[(size_t)i * count + message] = h[i];
    }
}
