// SHA-256 (FIPS 180-4) of `count` messages of `words` 32-bit words each, one work-item per message.
// Messages and digests are interleaved, word i of message m at [i * count + m], so that accesses coalesce.
__constant uint ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static inline uint rotr(uint x, uint bits)
{
    return rotate(x, 32 - bits);
}

static inline uint swap_bytes(uint x)
{
    return rotate(x & 0x00ff00ffu, 24u) | rotate(x & 0xff00ff00u, 8u);
}

// Overwrites w: the message schedule is kept as a ring of 16 words, which fits in registers.
static inline void compress(uint state[8], uint w[16])
{
    uint a = state[0], b = state[1], c = state[2], d = state[3];
    uint e = state[4], f = state[5], g = state[6], h = state[7];
#pragma unroll
    for (int t = 0; t < 64; ++t) {
        if (t >= 16) {
            const uint w15 = w[(t - 15) & 15];
            const uint w2 = w[(t - 2) & 15];
            const uint s0 = rotr(w15, 7) ^ rotr(w15, 18) ^ (w15 >> 3);
            const uint s1 = rotr(w2, 17) ^ rotr(w2, 19) ^ (w2 >> 10);
            w[t & 15] += s0 + w[(t - 7) & 15] + s1;
        }
        const uint choice = (e & f) ^ (~e & g);
        const uint majority = (a & b) ^ (a & c) ^ (b & c);
        const uint t1 = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + choice + ROUND_CONSTANTS[t] + w[t & 15];
        const uint t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + majority;
        h = g;
        g = f;
        f = e;
        e = d + t1;
        d = c;
        c = b;
        b = a;
        a = t1 + t2;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
    state[5] += f;
    state[6] += g;
    state[7] += h;
}

__kernel void sha256(__global const uint* messages, __global uint* digests, uint count, uint words)
{
    const uint message = get_global_id(0);
    if (message >= count) {
        return;
    }
    uint state[8] = {
        0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
    };

    // Padding takes at least three words: the end marker and the 64-bit length.
    const uint blocks = (words + 3 + 15) / 16;
    for (uint block = 0; block < blocks; ++block) {
        uint w[16];
#pragma unroll
        for (int i = 0; i < 16; ++i) {
            const uint word = block * 16 + i;
            if (word < words) {
                w[i] = swap_bytes(messages[(size_t)word * count + message]);
            } else {
                w[i] = word == words ? 0x80000000u : 0u;
            }
        }
        if (block == blocks - 1) {
            w[14] = words >> 27;
            w[15] = words << 5;
        }
        compress(state, w);
    }

#pragma unroll
    for (int i = 0; i < 8; ++i) {
        digests[(size_t)i * count + message] = swap_bytes(state[i]);
    }
}
