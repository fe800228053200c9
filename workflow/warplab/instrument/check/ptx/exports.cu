// The runtime's functions as edited PTX calls them. `state` is the address, in local memory, of a warplab_state.

struct warplab_copy {
    uint site, region, offset, nbytes;
    // How many groups had been committed before it, and the clock of its last stamp.
    uint group, clock;
};

struct warplab_state {
    warplab_thread thread;
#if WARPLAB_COPIES
    // A ring of the thread's asynchronous copies that it has not waited for.
    warplab_copy copies[WARPLAB_COPIES];
    uint copies_done, copies_issued, groups;
#endif
    // The generic address of each region; 0 where this launch was not given it.
    ulong starts[WARPLAB_REGIONS];
};
static_assert(sizeof(warplab_state) <= WARPLAB_STATE_BYTES, "the kernel reserves too little for the state");

__constant__ ulong warplab_extents[] = {WARPLAB_EXTENTS};
// 'g' or 's' for a region that needs shadows, 'p' for a private one.
__constant__ char warplab_spaces[] = {WARPLAB_SPACES};
__constant__ bool warplab_may_have_padding[] = {WARPLAB_PADDED};

#define EXPORT extern "C" __device__
#define STATE ((warplab_state *)__cvta_local_to_generic(state))
#define THREAD (&STATE->thread)

__global__ void warplab_nothing() {}

EXPORT void warplab_ptx_begin(ulong state, ulong control, ulong shadow, ulong uses_tags) {
    warplab_begin(THREAD, (ulong *)control, (ulong *)shadow);
#if WARPLAB_COPIES
    STATE->copies_done = STATE->copies_issued = STATE->groups = 0;
#endif
    for (uint region = 0; uses_tags && region < WARPLAB_REGIONS; region++) STATE->starts[region] = 0;
}

EXPORT void warplab_ptx_place(ulong state, ulong region, ulong start) { STATE->starts[region] = start; }

EXPORT void warplab_ptx_reject(ulong state, ulong site, ulong region, ulong offset, ulong nbytes) {
    warplab_allows(THREAD, site, region, offset, warplab_extents[region], nbytes, 1, 2);
}

// Cooperative groups keep the grid's barrier in two words of the driver's, and what the warps of a large tile exchange
// in the system's part of shared memory.
WARPLAB_INLINE bool warplab_is_systems(ulong address) {
#if WARPLAB_SYNCS_GRID
    uint high, low;
    asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
    if (address - ((ulong)high << 32 | low) < 8) return true;
#endif
#if WARPLAB_HAS_LARGE_TILES
    uint scratch;
    asm("mov.u32 %0, %%reserved_smem_offset_1;" : "=r"(scratch));
    if (address - (ulong)__cvta_shared_to_generic(scratch) < 288) return true;
#endif
    return false;
}

// The region above WARPLAB_TAG_AT and the offset below it, or -1 for an access that must not be made.
EXPORT __noinline__ ulong warplab_ptx_locate(ulong state, ulong site, ulong pointer, ulong nbytes) {
    ulong address = pointer & WARPLAB_MASK(WARPLAB_TAG_AT), region = pointer >> WARPLAB_TAG_AT;
    if (!region) {
        for (uint other = 1; other < WARPLAB_REGIONS && !region; other++) {
            ulong start = STATE->starts[other];
            if (start && warplab_spaces[other] != 'p' && address - start < warplab_extents[other]) region = other;
        }
        // The compiler's temporaries and the library's variables have no tags.
        if (!region && (__isLocal((void *)address) || (WARPLAB_ALLOWS_UNKNOWN && address > 0xffff))) return 0;
        if (!region && warplab_is_systems(address)) return 0;
    }
    if (region >= WARPLAB_REGIONS) region = 0, address = pointer;
    if (region && !STATE->starts[region]) return 0;
    long offset = address - STATE->starts[region];
    if (!warplab_allows(THREAD, site, region, offset, warplab_extents[region], nbytes, address, nbytes)) return -1;
    return region << WARPLAB_TAG_AT | offset;
}

// Tests the first and the last unit. `region` is 0 if only the pointer tells it. A warp makes some accesses as one.
EXPORT __noinline__ ulong warplab_ptx_allows_span(ulong state, ulong site, ulong region, ulong pointer, ulong nbytes,
                                                  ulong unit_bytes, ulong is_of_warp) {
    ulong address = pointer & WARPLAB_MASK(WARPLAB_TAG_AT), found = 0;
    if (nbytes) found = warplab_ptx_locate(state, site, region ? region << WARPLAB_TAG_AT | address : pointer, unit_bytes);
    if (nbytes > unit_bytes && (long)found > 0) {
        ulong last = (address + nbytes - unit_bytes) & WARPLAB_MASK(WARPLAB_TAG_AT);
        found = warplab_ptx_locate(state, site, found >> WARPLAB_TAG_AT << WARPLAB_TAG_AT | last, unit_bytes);
    }
    return is_of_warp ? __all_sync(~0u, (long)found >= 0) : (long)found >= 0;
}

EXPORT void warplab_ptx_touch(ulong state, ulong site, ulong use, ulong region, ulong offset, ulong nbytes, ulong value) {
    warplab_touch(THREAD, site, use, region, offset, nbytes, value);
}

EXPORT __noinline__ void warplab_ptx_touch_any(ulong state, ulong site, ulong use, ulong region, ulong offset,
                                               ulong nbytes, ulong value) {
    char space = warplab_spaces[region];
    if (use & WARPLAB_USE_LOAD && !warplab_may_have_padding[region]) use = WARPLAB_USE_LOAD;
    if (space == 's') use |= WARPLAB_USE_SHARED;
    if (space == 's' || space == 'g') warplab_touch(THREAD, site, use, region, offset, nbytes, value);
}

#if WARPLAB_COPIES
// A copy may write at any time until its thread has waited for it, so it is stamped again whenever the clock has moved.
WARPLAB_RARE void warplab_stamp_copies(ulong state) {
    for (uint number = STATE->copies_done; number != STATE->copies_issued; number++) {
        warplab_copy *own = STATE->copies + number % WARPLAB_COPIES;
        if (own->clock == THREAD->clock) continue;
        own->clock = THREAD->clock;
        warplab_ptx_touch_any(state, own->site, WARPLAB_USE_STORE, own->region, own->offset, own->nbytes, 0);
    }
}
#endif

EXPORT void warplab_ptx_issue_copy(ulong state, ulong site, ulong region, ulong offset, ulong nbytes) {
#if WARPLAB_COPIES
    if (STATE->copies_issued - STATE->copies_done == WARPLAB_COPIES) STATE->copies_done++;
    STATE->copies[STATE->copies_issued++ % WARPLAB_COPIES] =
        {(uint)site, (uint)region, (uint)offset, (uint)nbytes, STATE->groups, THREAD->clock};
#endif
}

EXPORT void warplab_ptx_commit_copies(ulong state) {
#if WARPLAB_COPIES
    STATE->groups++;
#endif
}

// For all but the newest `groups`; with -1, also for the copies that are in no group yet.
EXPORT void warplab_ptx_await_copies(ulong state, ulong groups) {
#if WARPLAB_COPIES
    warplab_stamp_copies(state);
    uint &done = STATE->copies_done;
    while (done != STATE->copies_issued && (int)(STATE->groups - STATE->copies[done % WARPLAB_COPIES].group) > (int)groups) done++;
#endif
}

EXPORT void warplab_ptx_depart(ulong state, ulong site) {
    warplab_depart(THREAD, site, 1, 1);
#if WARPLAB_COPIES
    warplab_stamp_copies(state);
#endif
}

EXPORT void warplab_ptx_fence(ulong state, ulong reaches_device) { warplab_fence(THREAD, reaches_device); }
EXPORT void warplab_ptx_release(ulong state, ulong region, ulong offset) { warplab_release(THREAD, region, offset); }
EXPORT void warplab_ptx_acquire(ulong state, ulong region, ulong offset) { warplab_acquire(THREAD, region, offset); }
EXPORT void warplab_ptx_arrive(ulong state, ulong site) { warplab_arrive(THREAD, site); }
EXPORT void warplab_ptx_non_finite(ulong state, ulong site) { warplab_made_non_finite(THREAD, site); }
EXPORT int warplab_ptx_print(ulong format, ulong values) { return 0; }

EXPORT void warplab_ptx_watch(ulong state, ulong site, ulong region, ulong offset, ulong value) {
    warplab_watch(THREAD, site, region, offset, value);
}

// The loop's new `since`, or 0 if the thread has to stop.
EXPORT ulong warplab_ptx_poll(ulong state, ulong site, ulong since) {
    return warplab_is_overdue(THREAD, site, &since) ? 0 : since;
}

// A lane that has drawn a ticket tells the others by a shuffle, a vote or a warp sync.
EXPORT void warplab_ptx_share_tickets(ulong state, ulong mask) {
#if WARPLAB_FENCES
    warplab_thread *thread = THREAD;
    for (uint rest = __ballot_sync(mask, thread->acquired != 0); rest; rest &= rest - 1) {
        thread->acquired |= __shfl_sync(mask, thread->acquired, warplab_lowest_bit(rest));
        thread->acquired_at = max(thread->acquired_at, __shfl_sync(mask, thread->acquired_at, warplab_lowest_bit(rest)));
    }
#endif
}

// The lanes move their clocks past the latest of them, and so past all that any of them has done.
EXPORT void warplab_ptx_warp_sync(ulong state, ulong mask) {
#if WARPLAB_WARP_SYNCS
    warplab_thread *thread = THREAD;
    uint lanes = __ballot_sync(mask, 1), latest = thread->clock;
    if (!__all_sync(lanes, latest == __shfl_sync(lanes, latest, warplab_lowest_bit(lanes)))) {
        for (uint rest = lanes; rest; rest &= rest - 1) {
            latest = max(latest, __shfl_sync(lanes, thread->clock, warplab_lowest_bit(rest)));
        }
    }
#if WARPLAB_FENCES
    // From here on, any lane's atomic releases what one of them has fenced.
    if (__any_sync(lanes, thread->fenced[WARPLAB_BY_THREAD] > thread->warp_seen)) thread->fenced[WARPLAB_BY_WARP] = latest + 1;
#endif
    warplab_tick(thread, latest);
    if ((uint)mask == ~0u) {
        thread->warp_seen = thread->clock;
        return;
    }
    for (uint rest = mask; rest; rest &= rest - 1) thread->lane_seen[warplab_lowest_bit(rest)] = thread->clock;
#endif
}
