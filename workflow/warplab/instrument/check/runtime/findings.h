// Findings go to a hash table that folds repeats; a watched thread's values go to a log.

// `other` is the stamp of the other access of a race; of the other barrier it holds the site and the thread.
WARPLAB_RARE void warplab_report(warplab_thread *thread, uint kind, uint site, uint region, long offset, ulong other) {
    ulong key = kind | (ulong)region << 4 | (ulong)site << 24 | (ulong)warplab_site_of(other) << 44;
    uint place = key * 0x9e3779b97f4a7c15UL >> 40;
    for (uint tries = 0; tries < WARPLAB_FINDING_SLOTS; tries++, place++) {
        warplab_words slot = thread->control + WARPLAB_FINDINGS + place % WARPLAB_FINDING_SLOTS * WARPLAB_SLOT_WORDS;
        ulong owner = slot[WARPLAB_SLOT_KEY];
        if (!owner) owner = warplab_swap_if(slot + WARPLAB_SLOT_KEY, (ulong)0, key);
        if (!owner) {
            slot[WARPLAB_SLOT_BLOCK] = thread->block;
            slot[WARPLAB_SLOT_THREADS] = thread->local_id | (ulong)warplab_local_of(other) << 32;
            slot[WARPLAB_SLOT_OTHER_BLOCK] = warplab_block_of(other);
            slot[WARPLAB_SLOT_OFFSET] = offset;
            slot[WARPLAB_SLOT_GRID] = thread->grid;
            slot[WARPLAB_SLOT_BLOCK_SIZE] = thread->block_size;
        }
        if (!owner || owner == key) {
            warplab_add(slot + WARPLAB_SLOT_COUNT, (ulong)1);
            return;
        }
    }
    warplab_set_bits(thread->control + WARPLAB_HEADER_NOTES, WARPLAB_NOTE_TABLE_FULL);
}

// Whether an access at `offset` into a region of `extent` bytes may go ahead. `alignment` is a power of two.
WARPLAB_INLINE uint warplab_allows(warplab_thread *thread, uint site, uint region, long offset, ulong extent,
                                   uint nbytes, ulong address, uint alignment) {
    uint is_inside = extent >= nbytes && (ulong)offset <= extent - nbytes;
    if (is_inside && !(address & (alignment - 1))) return 1;
    warplab_report(thread, is_inside ? WARPLAB_KIND_MISALIGNED : WARPLAB_KIND_OUT_OF_BOUNDS, site, region, offset, 0);
    return 0;
}

// Only a thread's first is reported: the later ones may follow from it.
WARPLAB_INLINE void warplab_made_non_finite(warplab_thread *thread, uint site) {
    if (!thread->has_made_non_finite) warplab_report(thread, WARPLAB_KIND_NON_FINITE, site, 0, 0, 0);
    thread->has_made_non_finite = 1;
}

// `value` holds the bits of one number of the site's value type.
WARPLAB_INLINE void warplab_watch(warplab_thread *thread, uint site, uint region, long offset, ulong value) {
    ulong place = 0;
    for (uint axis = 0; axis < 3; axis++) {
        ulong id = (ulong)warplab_block_id(axis) * warplab_local_size(axis) + warplab_local_id(axis);
        place |= id ^ thread->control[WARPLAB_HEADER_WATCHED_X + axis];
    }
    if (place) return;
    place = thread->control[WARPLAB_HEADER_WATCHED]++;
    if (place >= WARPLAB_MAX_WATCHED) return;
    warplab_words entry = thread->control + WARPLAB_WATCH_LOG + place * WARPLAB_WATCHED_WORDS;
    entry[WARPLAB_WATCHED_SITE] = site;
    entry[WARPLAB_WATCHED_REGION] = region;
    entry[WARPLAB_WATCHED_OFFSET] = offset;
    entry[WARPLAB_WATCHED_VALUE] = value;
}
