// Shadow memory: for each cell of a written region, the stamps of its last store, of two loads and of two atomics.
//
// An access first exchanges its own stamp in, and only then looks at the others. Of two accesses at the same moment,
// one therefore sees the other. A use that the host has not planned for is only noted, for the next pass. So are the
// phases in which shared memory gets each kind of access: most have only one kind, and then only stores can race.

// In place of a hash: that every later store will race with this stamp or with the one beside it.
#define WARPLAB_CROWDED 1
// In the plane of stores, for a cell that only atomics have written.
#define WARPLAB_WRITTEN ((ulong)1)

// The further apart two threads are, the more it takes to order them.
WARPLAB_INLINE uint warplab_distance(warplab_thread *thread, ulong stamp) {
    if (warplab_block_of(stamp) != thread->block) return 2;
    return !WARPLAB_WARP_SYNCS || warplab_local_of(stamp) / 32 != thread->local_id / 32;
}

// Keeps this access, and the one furthest from it of those that are not ordered before it.
WARPLAB_INLINE void warplab_join(warplab_thread *thread, warplab_words first, ulong cells, ulong mine, uint is_shared) {
    ulong old = warplab_exchange(first, mine);
    if (warplab_happens_before(thread, old, is_shared)) return;
    ulong kept = warplab_fresh(first + cells);
    uint distance = warplab_distance(thread, old);
    if (warplab_happens_before(thread, kept, is_shared) || warplab_distance(thread, kept) < distance) {
        warplab_fresh(first + cells) = old;
    }
    if (!WARPLAB_FENCES && distance + is_shared >= 2) warplab_swap_if(first, mine, mine | WARPLAB_CROWDED);
}

// `mine` is this access's stamp without its thread, if it is known that more stamps would tell nothing new.
WARPLAB_INLINE uint warplab_is_crowded(ulong stamp, ulong mine, uint is_shared) {
    ulong site = WARPLAB_MASK(WARPLAB_SITE_BITS) << WARPLAB_SITE_AT;
    ulong barriers = WARPLAB_MASK(WARPLAB_CLOCK_BITS - WARPLAB_TICK_BITS) << WARPLAB_CLOCK_AT + WARPLAB_TICK_BITS;
    return !((stamp ^ (mine | WARPLAB_CROWDED)) & (WARPLAB_CROWDED | site | (is_shared ? barriers : 0)));
}

WARPLAB_INLINE void warplab_compare(warplab_thread *thread, ulong other, ulong mine, uint region, long offset, uint use) {
    if (warplab_happens_before(thread, other, use & WARPLAB_USE_SHARED)) return;
    warplab_report(thread, WARPLAB_KIND_RACE, warplab_site_of(mine), region, offset, other);
}

WARPLAB_INLINE void warplab_compare_both(warplab_thread *thread, warplab_words first, ulong cells, ulong mine,
                                         uint region, long offset, uint use) {
    ulong other = warplab_fresh(first);
    if (!other) return;
    if (warplab_happens_before(thread, other, use & WARPLAB_USE_SHARED)) other = warplab_fresh(first + cells);
    warplab_compare(thread, other, mine, region, offset, use);
}

// The host needs these to tell a flag that many threads set from a missing barrier.
WARPLAB_INLINE void warplab_describe(warplab_thread *thread, ulong mine, uint region, long offset, uint use) {
    warplab_words record = thread->control + WARPLAB_SITE_RECORDS + 2 * warplab_site_of(mine);
    ulong flags = thread->last_load == warplab_address_of(region, offset) ? WARPLAB_SITEFLAG_LOOKED_FIRST : 0;
    ulong address_class = (ulong)1 << warplab_class_of(region, offset);
    if (use & WARPLAB_USE_LOAD) flags = thread->stored & address_class ? 0 : WARPLAB_SITEFLAG_LOADS_OTHERS;
    if (use & WARPLAB_USE_STORE) {
        thread->stored |= address_class;
        ulong first = record[0], value = warplab_hash_of(mine) + 1;
        if (!first && !(first = warplab_fresh(record))) first = warplab_swap_if(record, (ulong)0, value);
        if (first && first != value) flags |= WARPLAB_SITEFLAG_VALUES_VARY;
    }
    warplab_set_bits(record + 1, flags);
}

// Whether the cell had been written. The planes follow each other: stores, loads twice, atomics twice.
WARPLAB_INLINE uint warplab_visit(warplab_thread *thread, warplab_words stores, ulong cells, uint uses, ulong mine,
                                  uint region, long offset, uint use) {
    uint is_shared = (use & WARPLAB_USE_SHARED) != 0;
    warplab_words loads = stores + cells, atomics = uses & WARPLAB_USE_LOAD ? loads + 2 * cells : loads;
    ulong stored;
    if (use & WARPLAB_USE_STORE) {
        stored = warplab_exchange(stores, mine);
        if (!WARPLAB_RACES) return 1;
        // A store that frees a lock comes after the one that let its thread take it.
        if (!warplab_happens_before(thread, stored, is_shared) && thread->last_ticket != warplab_address_of(region, offset)) {
            uint kind = warplab_hash_of(stored ^ mine) ? WARPLAB_KIND_RACE : WARPLAB_KIND_SAME_VALUE_RACE;
            warplab_report(thread, kind, warplab_site_of(mine), region, offset, stored);
        }
    } else {
        warplab_words own = use & WARPLAB_USE_LOAD ? loads : atomics;
        if (!WARPLAB_FENCES && warplab_is_crowded(is_shared ? warplab_fresh(own) : *own, mine, is_shared)) return 1;
        warplab_join(thread, own, cells, mine, is_shared);
        stored = warplab_fresh(stores);
        if (WARPLAB_RACES) warplab_compare(thread, stored, mine, region, offset, use);
    }
    if (WARPLAB_RACES && uses & ~use & WARPLAB_USE_LOAD) warplab_compare_both(thread, loads, cells, mine, region, offset, use);
    if (uses & ~use & WARPLAB_USE_ATOMIC) {
        if (WARPLAB_RACES && !warplab_holds_ticket(thread, region, offset, use)) {
            warplab_compare_both(thread, atomics, cells, mine, region, offset, use);
        }
    }
    if (WARPLAB_UNINITIALIZED && is_shared && !stored && use & WARPLAB_USE_ATOMIC) warplab_swap_if(stores, (ulong)0, WARPLAB_WRITTEN);
    return stored != 0;
}

// For a buffer that starts unset. Its marks, one for each byte, last through a sequence of launches.
WARPLAB_RARE uint warplab_mark_written(WARPLAB_GLOBAL uchar *marks, uint nbytes, uint use) {
    uint written = 0;
    for (uint place = 0; place < nbytes; place++) {
        written += ((volatile WARPLAB_GLOBAL uchar *)marks)[place];
        if (!(use & WARPLAB_USE_LOAD)) marks[place] = 1;
    }
    return written;
}

WARPLAB_INLINE uint warplab_is_unwritten(uint use, uint written, uint whole) {
    if (!WARPLAB_UNINITIALIZED || use & (WARPLAB_USE_STORE | WARPLAB_USE_REPLACES)) return 0;
    return use & WARPLAB_USE_PADDED ? !written : written < whole;
}

WARPLAB_RARE void warplab_shade(warplab_thread *thread, uint site, uint use, uint region, long offset, uint nbytes,
                                ulong value) {
    warplab_words plan = thread->control + WARPLAB_PLANS + region * WARPLAB_PLAN_WORDS;
    uint uses = plan[WARPLAB_PLAN_USES], shift = warplab_lowest_bit(uses), written = nbytes;
    ulong cells = plan[WARPLAB_PLAN_CELLS];
    if (WARPLAB_UNINITIALIZED && plan[WARPLAB_PLAN_WRITTEN]) {
        written = warplab_mark_written((WARPLAB_GLOBAL uchar *)(thread->shadow + plan[WARPLAB_PLAN_WRITTEN]) + offset, nbytes, use);
    }
    if (thread->is_blind) return;
    warplab_words stores = thread->shadow + plan[WARPLAB_PLAN_START] + (offset >> shift);
    if (use & WARPLAB_USE_SHARED) {
        if (thread->block >= thread->control[WARPLAB_HEADER_BLOCKS]) return;
        stores += thread->block * cells * plan[WARPLAB_PLAN_PLANES];
        if (!(plan[WARPLAB_PLAN_MIXED] & thread->phase)) uses = 0;
    }
    if ((ulong)offset + nbytes <= cells << shift) {
        ulong mine = warplab_stamp(thread, site);
        if (use & WARPLAB_USE_STORE) mine |= (value ^ value >> 32) * 0x9e3779b97f4a7c15UL >> 64 - WARPLAB_HASH_BITS;
        if (WARPLAB_RACES && uses & WARPLAB_USE_LOAD) warplab_describe(thread, mine, region, offset, use);
        for (uint place = 0; place < nbytes; place += 1 << shift, stores++) {
            uint was_written = warplab_visit(thread, stores, cells, uses, mine, region, offset + place, use);
            if (use & WARPLAB_USE_SHARED && !was_written) written -= 1 << shift;
        }
    }
    if (warplab_is_unwritten(use, written, nbytes)) {
        warplab_report(thread, WARPLAB_KIND_UNINITIALIZED, site, region, offset, 0);
    }
}

// A load or an atomic in shared memory, in a phase that has no other kind of access: it can race with nothing.
WARPLAB_INLINE void warplab_pass_by(warplab_thread *thread, warplab_words stores, uint cells, uint site, uint use,
                                    uint region, long offset) {
    uint written = 0;
    for (uint cell = 0; cell < cells; cell++) written += stores[cell] != 0;
    if (written == cells) return;
    written = 0;
    for (uint cell = 0; cell < cells; cell++) {
        written += warplab_fresh(stores + cell) != 0;
        if (use & WARPLAB_USE_ATOMIC) warplab_swap_if(stores + cell, (ulong)0, WARPLAB_WRITTEN);
    }
    if (warplab_is_unwritten(use, written, cells) && !thread->is_blind) {
        warplab_report(thread, WARPLAB_KIND_UNINITIALIZED, site, region, offset, 0);
    }
}

// For each allowed access of global or shared memory. `use` has one of LOAD, STORE and ATOMIC; `value` is a store's.
WARPLAB_INLINE void warplab_touch(warplab_thread *thread, uint site, uint use, uint region, long offset, uint nbytes,
                                  ulong value) {
    warplab_words plan = thread->control + WARPLAB_PLANS + region * WARPLAB_PLAN_WORDS;
    warplab_words seen = thread->control + WARPLAB_SEEN + region * WARPLAB_SEEN_WORDS;
    uint sizes = nbytes | (uint)offset | 16;
    uint needs = (sizes & -sizes) | (use & (WARPLAB_USE_LOAD | WARPLAB_USE_STORE | WARPLAB_USE_ATOMIC));
    uint uses = plan[WARPLAB_PLAN_USES];
    if (WARPLAB_RACES && use & WARPLAB_USE_SHARED) {
        uint kind = use & WARPLAB_USE_LOAD ? WARPLAB_SEEN_LOADS : use & WARPLAB_USE_STORE ? WARPLAB_SEEN_STORES : WARPLAB_SEEN_ATOMICS;
        warplab_set_bits(seen + kind, thread->phase);
    }
    if (needs & ~uses) {
        warplab_set_bits(seen + WARPLAB_SEEN_USES, needs);
        return;
    }
    if (use & WARPLAB_USE_SHARED && !(use & WARPLAB_USE_STORE) && !(plan[WARPLAB_PLAN_MIXED] & thread->phase)) {
        if (!WARPLAB_UNINITIALIZED || thread->block >= thread->control[WARPLAB_HEADER_BLOCKS]) return;
        uint shift = warplab_lowest_bit(uses), words = plan[WARPLAB_PLAN_CELLS] * plan[WARPLAB_PLAN_PLANES];
        warplab_words stores = thread->shadow + plan[WARPLAB_PLAN_START] + thread->block * words + ((uint)offset >> shift);
        if (words) warplab_pass_by(thread, stores, nbytes >> shift, site, use, region, offset);
        return;
    }
    if (!plan[WARPLAB_PLAN_START]) return;
    if (use & WARPLAB_USE_LOAD) thread->last_load = warplab_address_of(region, offset);
    warplab_shade(thread, site, use, region, offset, nbytes, value);
}
