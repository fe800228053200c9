// A memory-hard hash in the manner of Ethash: a 32-word state absorbs a chain of 128-byte pages of a large table, each
// chosen by the state so far. It is not cryptographic: the seed comes from MurmurHash3's finalizer. Eight work-items
// share a hash, four words each, so that a page is one coalesced read. Work-groups have BLOCK_SIZE work-items.
#define LANES 8
#define STATE_WORDS (4 * LANES)
#define FNV_PRIME 0x01000193u

static inline uint fnv(uint a, uint b)
{
    return a * FNV_PRIME ^ b;
}

static inline uint avalanche(uint x)
{
    x = (x ^ (x >> 16)) * 0x85ebca6bu;
    x = (x ^ (x >> 13)) * 0xc2b2ae35u;
    return x ^ (x >> 16);
}

static inline uint component(uint4 v, uint i)
{
    return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w;
}

__kernel void memhash(__global const uint4* restrict table, __global const uint4* restrict header,
                      __global uint* restrict digests, uint pages, uint first_nonce, uint count, uint accesses)
{
    // Two buffers used in turn need one barrier per access instead of two.
    __local uint next_page[2][BLOCK_SIZE / LANES];
    const uint index = get_global_id(0);
    const uint hash = index / LANES;
    const uint slot = get_local_id(0) / LANES;
    const uint lane = get_local_id(0) % LANES;

    // Work-items past the last hash run too, because they must reach the barriers.
    const uint seed = avalanche(first_nonce + hash);
    uint4 state = header[lane];
    state.x = avalanche(state.x ^ seed);
    state.y = avalanche(state.y ^ seed);
    state.z = avalanche(state.z ^ seed);
    state.w = avalanche(state.w ^ seed);

    for (uint i = 0; i < accesses; ++i) {
        if (lane == i % STATE_WORDS / 4) {
            next_page[i % 2][slot] = fnv(seed ^ i, component(state, i % 4)) % pages;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint4 data = table[(size_t)next_page[i % 2][slot] * LANES + lane];
        state.x = fnv(state.x, data.x);
        state.y = fnv(state.y, data.y);
        state.z = fnv(state.z, data.z);
        state.w = fnv(state.w, data.w);
    }

    if (hash < count) {
        digests[index] = fnv(fnv(fnv(state.x, state.y), state.z), state.w);
    }
}
