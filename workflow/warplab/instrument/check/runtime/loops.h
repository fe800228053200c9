// Stops a launch in which a thread has stayed in one loop for longer than the time limit.

// A loop asks each time that it has turned this often.
#define WARPLAB_TURNS_PER_POLL 64

// Whether the thread has to stop. `*since` is 0 when the loop is entered.
WARPLAB_INLINE uint warplab_is_overdue(warplab_thread *thread, uint site, ulong *since) {
    if (warplab_fresh(thread->shadow + WARPLAB_STOP)) return thread->is_blind = 1;
    ulong now = warplab_now();
    if (!*since) *since = now;
    if ((long)(now - *since) <= (long)thread->control[WARPLAB_HEADER_LOOP_TICKS]) return 0;
    if (!warplab_exchange(thread->shadow + WARPLAB_STOP, (ulong)1)) {
        warplab_report(thread, WARPLAB_KIND_TIMEOUT, site, 0, 0, 0);
    }
    return thread->is_blind = 1;
}
