// A memory-hard hash in the manner of Ethash: a 32-word state absorbs a chain of 128-byte pages of a large table,
// each chosen by the state so far. It is not cryptographic: the seed comes from MurmurHash3's finalizer.
// Eight threads share a hash, four words each, so that a page is one coalesced read. Blocks have BLOCK_SIZE threads.
#define LANES 8
#define STATE_WORDS (4 * LANES)
#define FNV_PRIME 0x01000193u

__device__ inline unsigned int fnv(unsigned int a, unsigned int b)
{
    return a * FNV_PRIME ^ b;
}

__device__ inline unsigned int avalanche(unsigned int x)
{
    x = (x ^ (x >> 16)) * 0x85ebca6bu;
    x = (x ^ (x >> 13)) * 0xc2b2ae35u;
    return x ^ (x >> 16);
}

__device__ inline unsigned int component(uint4 v, unsigned int i)
{
    return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w;
}

__global__ void memhash(const uint4* __restrict__ table, const uint4* __restrict__ header,
                        unsigned int* __restrict__ digests, unsigned int pages, unsigned int first_nonce,
                        unsigned int count, unsigned int accesses)
{
    // Two buffers used in turn need one barrier per access instead of two.
    __shared__ unsigned int next_page[2][BLOCK_SIZE / LANES];
    const unsigned int index = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned int hash = index / LANES;
    const unsigned int slot = threadIdx.x / LANES;
    const unsigned int lane = threadIdx.x % LANES;

    // Threads past the last hash run too, because they must reach the barriers.
    const unsigned int seed = avalanche(first_nonce + hash);
    uint4 state = header[lane];
    state.x = avalanche(state.x ^ seed);
    state.y = avalanche(state.y ^ seed);
    state.z = avalanche(state.z ^ seed);
    state.w = avalanche(state.w ^ seed);

    for (unsigned int i = 0; i < accesses; ++i) {
        if (lane == i % STATE_WORDS / 4) {
            next_page[i % 2][slot] = fnv(seed ^ i, component(state, i % 4)) % pages;
        }
        __syncthreads();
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
