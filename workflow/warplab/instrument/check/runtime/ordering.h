// Decides whether an earlier access happens before the present one, from barriers, warp syncs, fences and atomics.
//
// An atomic after a fence releases: it publishes what its thread, its warp and its block did before the fence, as a
// clock, the classes of the addresses that it went through, and its number among all releases. An atomic whose result
// is used acquires all that was released so far through its address's class.

// Whose accesses a release publishes. Those of the first kind are for the thread's own block only.
#define WARPLAB_BY_THREAD_NEARBY 0
#define WARPLAB_BY_THREAD 1
#define WARPLAB_BY_WARP 2
#define WARPLAB_BY_BLOCK 3
#define WARPLAB_RELEASE_CLASSES 0
// The newest clock in the upper half, and the one before it in the lower.
#define WARPLAB_RELEASE_CLOCKS 1
#define WARPLAB_RELEASE_NUMBER 2

// A block's state. What threads hand over at a barrier has two copies, as some may reach the next before others look.
#define WARPLAB_LAST_ARRIVAL 0
#define WARPLAB_HAS_DIVERGED 1
#define WARPLAB_HANDED_OVER(barriers) (2 + (barriers) % 2 * 3)

WARPLAB_INLINE warplab_words warplab_block_state(warplab_thread *thread) {
    if (thread->block >= thread->control[WARPLAB_HEADER_BLOCKS]) return 0;
    return thread->shadow + thread->control[WARPLAB_HEADER_BLOCK_STATES] + thread->block * WARPLAB_BLOCK_STATE_WORDS;
}

WARPLAB_INLINE void warplab_go_blind(warplab_thread *thread) {
    thread->is_blind = 1;
    warplab_set_bits(thread->control + WARPLAB_HEADER_NOTES, WARPLAB_NOTE_CLOCK_RAN_OUT);
}

WARPLAB_INLINE void warplab_tick(warplab_thread *thread, uint clock) {
    if (~clock & WARPLAB_MASK(WARPLAB_TICK_BITS)) warplab_set_clock(thread, clock + 1);
    else warplab_go_blind(thread);
}

#if WARPLAB_FENCES
WARPLAB_INLINE warplab_words warplab_release_of(warplab_thread *thread, uint by, ulong block, uint local_id) {
    ulong threads = (ulong)1 << WARPLAB_LOCAL_BITS;
    ulong place = by < WARPLAB_BY_WARP ? by * threads + local_id
                                       : 2 * threads + (by == WARPLAB_BY_WARP ? local_id / 32 : threads / 32);
    place += block * (2 * threads + threads / 32 + 1);
    return thread->shadow + thread->control[WARPLAB_HEADER_RELEASES] + place * WARPLAB_RELEASE_WORDS;
}

WARPLAB_RARE uint warplab_was_acquired(warplab_thread *thread, ulong stamp) {
    ulong block = warplab_block_of(stamp);
    uint clock = warplab_clock_of(stamp);
    for (uint by = block != thread->block; by <= WARPLAB_BY_BLOCK; by++) {
        warplab_words release = warplab_release_of(thread, by, block, warplab_local_of(stamp));
        if (!(warplab_fresh(release + WARPLAB_RELEASE_CLASSES) & thread->acquired)) continue;
        // In the opposite order to their writer, so that a newer number never goes with older clocks.
        ulong number = warplab_fresh(release + WARPLAB_RELEASE_NUMBER);
        warplab_drain();
        ulong clocks = warplab_fresh(release + WARPLAB_RELEASE_CLOCKS);
        if (clock < (uint)clocks || (clock < clocks >> 32 && number <= thread->acquired_at)) return 1;
    }
    return 0;
}

// `*number` is 0 until the release needs one.
WARPLAB_INLINE void warplab_publish_as(warplab_thread *thread, uint by, uint local_id, uint clock, uint address_class,
                                       ulong *number) {
    warplab_words release = warplab_release_of(thread, by, thread->block, local_id);
    ulong newest = warplab_fresh(release + WARPLAB_RELEASE_CLOCKS) >> 32;
    if (newest < clock) {
        if (!*number) *number = warplab_add(thread->shadow + WARPLAB_RELEASE_COUNT, (ulong)1) + 1;
        ulong was = warplab_max(release + WARPLAB_RELEASE_CLOCKS, (ulong)clock << 32 | newest);
        warplab_drain();
        if (was >> 32 < clock) warplab_max(release + WARPLAB_RELEASE_NUMBER, *number);
    }
    warplab_set_bits(release + WARPLAB_RELEASE_CLASSES, (ulong)1 << address_class);
}

WARPLAB_RARE void warplab_publish(warplab_thread *thread, uint address_class) {
    ulong number = 0;
    for (uint by = 0; by <= WARPLAB_BY_BLOCK; by++) {
        if (thread->fenced[by]) warplab_publish_as(thread, by, thread->local_id, thread->fenced[by], address_class, &number);
    }
#if WARPLAB_WARP_SYNCS
    // A fence for the block alone also covers the warp up to its last sync, unless a barrier has done that since.
    if (thread->warp_fenced > max(thread->fenced[WARPLAB_BY_WARP], thread->barriers << WARPLAB_TICK_BITS)) {
        for (uint lane = 0; lane < 32 && !(lane >> WARPLAB_LOCAL_BITS); lane++) {
            uint other = thread->local_id / 32 * 32 + lane;
            warplab_publish_as(thread, WARPLAB_BY_THREAD_NEARBY, other, thread->warp_fenced, address_class, &number);
        }
    }
#endif
    warplab_set_bits(thread->shadow + WARPLAB_RELEASED + address_class, thread->acquired | (ulong)1 << address_class);
    warplab_drain();
}
#endif

#define warplab_class_of(region, offset) ((uint)((region) * 23 + ((offset) >> 2) + ((offset) >> 8) + ((offset) >> 14)) % 64)

WARPLAB_INLINE void warplab_fence(warplab_thread *thread, uint reaches_device) {
#if WARPLAB_FENCES
    warplab_tick(thread, thread->clock);
    thread->fenced[WARPLAB_BY_THREAD_NEARBY] = thread->clock;
#if WARPLAB_WARP_SYNCS
    thread->warp_fenced = thread->warp_seen;
#endif
    if (!reaches_device) return;
    thread->fenced[WARPLAB_BY_THREAD] = thread->clock;
    thread->fenced[WARPLAB_BY_WARP] = thread->warp_seen;
    thread->fenced[WARPLAB_BY_BLOCK] = thread->barriers << WARPLAB_TICK_BITS;
#endif
}

// Before an atomic or a volatile store.
WARPLAB_INLINE void warplab_release(warplab_thread *thread, uint region, long offset) {
#if WARPLAB_FENCES
    uint has_fenced = thread->fenced[WARPLAB_BY_THREAD_NEARBY] | thread->fenced[WARPLAB_BY_WARP] | thread->fenced[WARPLAB_BY_BLOCK];
    if (has_fenced && thread->control[WARPLAB_HEADER_RELEASES]) warplab_publish(thread, warplab_class_of(region, offset));
#endif
}

// After an atomic whose result is used, or a polled load.
WARPLAB_INLINE void warplab_acquire(warplab_thread *thread, uint region, long offset) {
    thread->last_ticket = warplab_address_of(region, offset);
#if WARPLAB_FENCES
    warplab_drain();
    ulong released = warplab_fresh(thread->shadow + WARPLAB_RELEASED + warplab_class_of(region, offset));
    if (!released) return;
    thread->acquired |= released;
    thread->acquired_at = warplab_fresh(thread->shadow + WARPLAB_RELEASE_COUNT);
#endif
}

// Whether the atomics so far at this address came before one whose result the thread, or its block, has seen.
WARPLAB_INLINE uint warplab_holds_ticket(warplab_thread *thread, uint region, long offset, uint use) {
#if WARPLAB_FENCES
    if (thread->acquired >> warplab_class_of(region, offset) & 1) return 1;
#endif
    // With no fence, only to reset a counter of the grid. Anything else wants a barrier after the atomics.
    uint is_reset = use & WARPLAB_USE_STORE && !(use & WARPLAB_USE_SHARED);
    return is_reset && thread->last_ticket == warplab_address_of(region, offset);
}

// Just before a barrier. With a `site`, it reports threads that wait at another barrier instead.
WARPLAB_INLINE void warplab_arrive(warplab_thread *thread, uint site) {
    if (!site && !WARPLAB_FENCES) return;
    warplab_words state = warplab_block_state(thread);
    if (!state) return;
    if (site && !warplab_fresh(state + WARPLAB_HAS_DIVERGED)) {
        ulong turn = (thread->barriers % WARPLAB_MASK(WARPLAB_CLOCK_BITS) + 1) << WARPLAB_CLOCK_AT;
        ulong mine = turn | (ulong)site << WARPLAB_SITE_AT | (ulong)thread->local_id << WARPLAB_LOCAL_AT;
        ulong other = warplab_fresh(state + WARPLAB_LAST_ARRIVAL);
        if ((other ^ mine) & WARPLAB_MASK(WARPLAB_LOCAL_AT)) other = warplab_exchange(state + WARPLAB_LAST_ARRIVAL, mine);
        if (warplab_clock_of(other) == warplab_clock_of(mine) && warplab_site_of(other) != site &&
            !warplab_exchange(state + WARPLAB_HAS_DIVERGED, (ulong)1)) {
            warplab_report(thread, WARPLAB_KIND_BARRIER_DIVERGENCE, site, 0, 0, other | thread->block << WARPLAB_BLOCK_AT);
        }
    }
#if WARPLAB_FENCES
    state += WARPLAB_HANDED_OVER(thread->barriers);
    if (thread->acquired) {
        warplab_set_bits(state, thread->acquired);
        if (warplab_fresh(state + 1) < thread->acquired_at) warplab_max(state + 1, thread->acquired_at);
    }
    // After the barrier, any thread's atomic releases what this one has fenced.
    if (thread->fenced[WARPLAB_BY_THREAD] > thread->barriers << WARPLAB_TICK_BITS) {
        warplab_fresh(state + 2) = (thread->barriers + 1) << WARPLAB_TICK_BITS;
    }
    warplab_drain();
#endif
}

// Just after it. An OpenCL barrier orders only the memory that its flags name.
WARPLAB_INLINE void warplab_depart(warplab_thread *thread, uint site, uint orders_shared, uint orders_global) {
    warplab_words state = site || WARPLAB_FENCES ? warplab_block_state(thread) : 0;
    if (site && state && warplab_fresh(state + WARPLAB_HAS_DIVERGED)) thread->is_blind = 1;
#if WARPLAB_FENCES
    if (state) {
        state += WARPLAB_HANDED_OVER(thread->barriers);
        thread->acquired |= warplab_fresh(state);
        thread->acquired_at = max(thread->acquired_at, (ulong)warplab_fresh(state + 1));
        thread->fenced[WARPLAB_BY_BLOCK] = max(thread->fenced[WARPLAB_BY_BLOCK], (uint)warplab_fresh(state + 2));
    }
#endif
    thread->barriers++;
    thread->stored = 0;
    if (!WARPLAB_RACES) return;
    if (thread->barriers >> (WARPLAB_CLOCK_BITS - WARPLAB_TICK_BITS)) {
        warplab_go_blind(thread);
        return;
    }
    warplab_set_clock(thread, thread->barriers << WARPLAB_TICK_BITS);
    if (orders_shared) {
        thread->shared_seen = thread->clock;
        thread->phase = thread->phase >> WARPLAB_PHASES - 1 ? 1 : thread->phase << 1;
    }
    if (orders_global) thread->global_seen = thread->clock;
}

WARPLAB_INLINE uint warplab_happens_before(warplab_thread *thread, ulong stamp, uint is_shared) {
    if (!warplab_site_of(stamp)) return 1;
    if (warplab_block_of(stamp) == thread->block) {
        uint local_id = warplab_local_of(stamp), clock = warplab_clock_of(stamp);
        if (local_id == thread->local_id || clock < (is_shared ? thread->shared_seen : thread->global_seen)) return 1;
#if WARPLAB_WARP_SYNCS
        if (local_id / 32 == thread->local_id / 32 && clock < max(thread->warp_seen, thread->lane_seen[local_id % 32])) {
            return 1;
        }
#endif
    }
#if WARPLAB_FENCES
    if (thread->acquired) return warplab_was_acquired(thread, stamp);
#endif
    return 0;
}
