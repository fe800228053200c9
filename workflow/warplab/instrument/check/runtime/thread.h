// What each thread knows, and the stamp that it leaves in shadow memory.
//
// A thread's clock is its count of barriers and, below that, of the fences and warp syncs since the last one.
typedef struct {
    warplab_words control;
    warplab_words shadow;
    ulong block;
    // Its block, place and clock, as in a stamp.
    ulong identity;
    // Where its last load of shadowed memory went, and its last atomic whose result it used.
    ulong last_load, last_ticket;
    // The classes of the addresses that it has stored to since the last barrier.
    ulong stored;
    uint local_id;
    uint clock;
    uint barriers;
    // One bit, which moves on at each barrier that orders shared memory.
    ulong phase;
    // What its block did before these clocks is ordered before what it does now.
    uint shared_seen, global_seen;
    // Once its block has diverged, or its clock has run out, it can tell nothing about races.
    uint is_blind;
    uint has_made_non_finite;
    // The same for its warp.
    uint warp_seen;
#if WARPLAB_WARP_SYNCS
    uint lane_seen[32];
    // Its `warp_seen` at its last fence of any scope.
    uint warp_fenced;
#endif
    // What a release would publish: the accesses before these clocks, indexed by the WARPLAB_BY constants.
    uint fenced[4];
    // The classes of addresses that it has acquired through, and the count of releases when it last did.
    ulong acquired;
    ulong acquired_at;
    // Counts and sizes, since a helper function that PoCL does not inline cannot ask for them.
    ulong grid, block_size;
} warplab_thread;

// A stamp, from its lowest bit: a hash of the stored value, the site, the clock, the thread and its block.
#define WARPLAB_SITE_AT WARPLAB_HASH_BITS
#define WARPLAB_CLOCK_AT (WARPLAB_SITE_AT + WARPLAB_SITE_BITS)
#define WARPLAB_LOCAL_AT (WARPLAB_CLOCK_AT + WARPLAB_CLOCK_BITS)
#define WARPLAB_BLOCK_AT (WARPLAB_LOCAL_AT + WARPLAB_LOCAL_BITS)
#define WARPLAB_MASK(bits) (((ulong)1 << (bits)) - 1)
#define warplab_stamp(thread, site) ((thread)->identity | (ulong)(site) << WARPLAB_SITE_AT)
#define warplab_hash_of(stamp) ((stamp) & WARPLAB_MASK(WARPLAB_HASH_BITS))
#define warplab_site_of(stamp) ((uint)((stamp) >> WARPLAB_SITE_AT & WARPLAB_MASK(WARPLAB_SITE_BITS)))
#define warplab_clock_of(stamp) ((uint)((stamp) >> WARPLAB_CLOCK_AT & WARPLAB_MASK(WARPLAB_CLOCK_BITS)))
#define warplab_local_of(stamp) ((uint)((stamp) >> WARPLAB_LOCAL_AT & WARPLAB_MASK(WARPLAB_LOCAL_BITS)))
#define warplab_block_of(stamp) ((stamp) >> WARPLAB_BLOCK_AT)

#define warplab_address_of(region, offset) ((ulong)(offset) << 20 | (region))

// A loop with up to six barriers in it comes back to the same phases.
#define WARPLAB_PHASES 60

// The start of the shadow buffer, which is zeroed before each launch.
#define WARPLAB_STOP 0
#define WARPLAB_RELEASE_COUNT 16
#define WARPLAB_RELEASED 32

WARPLAB_INLINE void warplab_set_clock(warplab_thread *thread, uint clock) {
    thread->clock = clock;
    thread->identity = thread->block << WARPLAB_BLOCK_AT | (ulong)thread->local_id << WARPLAB_LOCAL_AT |
                       (ulong)clock << WARPLAB_CLOCK_AT;
}

WARPLAB_INLINE void warplab_begin(warplab_thread *thread, warplab_words control, warplab_words shadow) {
    thread->control = control;
    thread->shadow = shadow;
    thread->block =
        warplab_block_id(0) + warplab_blocks(0) * (warplab_block_id(1) + (ulong)warplab_blocks(1) * warplab_block_id(2));
    thread->local_id =
        warplab_local_id(0) + warplab_local_size(0) * (warplab_local_id(1) + warplab_local_size(1) * warplab_local_id(2));
    thread->grid = warplab_blocks(0) | (ulong)warplab_blocks(1) << 32;
    thread->block_size = warplab_local_size(0) | (ulong)warplab_local_size(1) << 32;
    thread->last_load = thread->last_ticket = thread->stored = 0;
    thread->barriers = thread->shared_seen = thread->global_seen = 0;
    thread->phase = 1;
    thread->is_blind = thread->has_made_non_finite = 0;
#if WARPLAB_WARP_SYNCS
    for (uint lane = 0; lane < 32; lane++) thread->lane_seen[lane] = 0;
    thread->warp_fenced = 0;
#endif
#if WARPLAB_WARP_SYNCS || WARPLAB_FENCES
    thread->warp_seen = thread->fenced[0] = thread->fenced[1] = thread->fenced[2] = thread->fenced[3] = 0;
    thread->acquired = thread->acquired_at = 0;
#endif
    warplab_set_clock(thread, 0);
}

// Most threads find the bits set already, and so stay out of each other's way.
WARPLAB_INLINE void warplab_set_bits(warplab_words word, ulong bits) {
    if (bits & ~*word && bits & ~warplab_fresh(word)) warplab_or(word, bits);
}
