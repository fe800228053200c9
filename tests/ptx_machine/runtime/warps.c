// Where threads wait for each other: a warp's collectives, a block's barriers, and convergence.
#include "threads.h"

static u64 shuffle(const Thread *thread, u32 group) {
    int own = thread->ids.laneid, b = thread->lane & 31, segment = thread->clamp >> 8 & 31;
    int bound = (own & segment) | (thread->clamp & 31 & ~segment);
    int sources[] = {own - b, own + b, own ^ b, (own & segment) | (b & ~segment)};
    int source = sources[thread->kind - SHFL_UP];
    u64 in_range = thread->kind == SHFL_UP ? source >= bound : source <= bound;
    if (!in_range) source = own;
    u32 value = thread->warp->lanes[source].value;
    if (!(group >> source & 1)) fill_with_garbage(&value, sizeof value);
    return in_range << 32 | value;
}

static u64 result_for(const Thread *thread, u32 group) {
    int kind = thread->kind;
    if (kind == WARP_SYNC) return 0;
    if (kind <= SHFL_IDX) return shuffle(thread, group);
    u32 ballot = 0, same = 0;
    s64 total = kind == REDUX_ADD || kind == REDUX_XOR ? 0 : thread->value;
    EACH_BIT(lane, group) {
        s64 value = thread->warp->lanes[lane].value;
        ballot |= (u32)(value != 0) << lane;
        same |= (u32)(value == (s64)thread->value) << lane;
        switch (kind) {
        case REDUX_ADD: total += value; break;
        case REDUX_MIN: total = value < total ? value : total; break;
        case REDUX_MAX: total = value > total ? value : total; break;
        case REDUX_AND: total &= value; break;
        case REDUX_OR: total |= value; break;
        case REDUX_XOR: total ^= value; break;
        }
    }
    u32 leader = __builtin_ctz(group);
    switch (kind) {
    case VOTE_ALL: return ballot == group;
    case VOTE_ANY: return ballot != 0;
    case VOTE_UNI: return same == group;
    case VOTE_BALLOT: return ballot;
    case MATCH_ANY: return same;
    case MATCH_ALL: return same == group ? 1ull << 32 | group : 0;
    case ELECT: return (u64)(thread->ids.laneid == leader) << 32 | leader;
    default: return (u32)total;
    }
}

static void open_if_complete(Block *block, Barrier *barrier) {
    u32 expected = barrier->expected_threads, size = launch->block[0] * launch->block[1] * launch->block[2];
    int only_exited_are_missing = !(block->live_warps & ~barrier->arrived) && expected < size + 32;
    if (!only_exited_are_missing && (!expected || 32 * barrier->arrivals < expected)) return;
    EACH_BIT(number, barrier->waiting) {
        Warp *warp = &block->warps[number];
        EACH_BIT(lane, warp->alive) {
            Thread *thread = &warp->lanes[lane];
            int kind = thread->barrier_kind;
            u32 votes = barrier->votes;
            thread->result = kind == RED_AND ? votes == barrier->voters : kind == RED_OR ? votes > 0 : votes;
            wake(thread);
        }
    }
    *barrier = (Barrier){0};
}

// A barrier counts whole warps, each once all its living threads are there.
static void arrive(const Thread *first) {
    Barrier *barrier = &first->block->barriers[first->kind - BARRIER];
    EACH_BIT(lane, first->warp->alive) {
        Thread *thread = &first->warp->lanes[lane];
        barrier->voters++;
        barrier->votes += thread->value;
        if (first->barrier_kind == ARRIVE) wake(thread);
    }
    barrier->expected_threads = first->clamp;
    barrier->arrivals++;
    barrier->arrived |= 1u << first->ids.warpid;
    if (first->barrier_kind != ARRIVE) barrier->waiting |= 1u << first->ids.warpid;
    open_if_complete(first->block, barrier);
}

static void finish_if_complete(const Thread *thread) {
    Warp *warp = thread->warp;
    u32 group = thread->members & warp->alive;
    if (group & ~warp->waiting) return;
    EACH_BIT(lane, group)
        if (warp->lanes[lane].kind != thread->kind || warp->lanes[lane].members != thread->members) return;
    warp->waiting &= ~group;
    if (thread->kind >= BARRIER) return arrive(thread);
    EACH_BIT(lane, group) {
        warp->lanes[lane].result = result_for(&warp->lanes[lane], group);
        wake(&warp->lanes[lane]);
    }
}

u64 collective(int kind, u32 members, u64 value, u32 lane, u32 clamp, int line) {
    if (!(members >> ids->laneid & 1)) fault(line, "is not in its own mask of members, 0x%08x", members);
    self->kind = kind, self->members = members, self->value = value, self->lane = lane, self->clamp = clamp;
    self->warp->waiting |= 1u << ids->laneid;
    finish_if_complete(self);
    sleep_until_woken(line);
    return self->result;
}

u32 barrier(int kind, u32 number, u32 threads, int predicate, int line) {
    if (number >= BARRIERS || threads % 32) fault(line, "names barrier %u with %u threads", number, threads);
    self->barrier_kind = kind;
    return collective(BARRIER + number, ~0u, predicate, 0, threads, line);
}

void leave_warp(void) {
    Warp *warp = self->warp;
    warp->alive &= ~(1u << ids->laneid);
    EACH_BIT(lane, warp->waiting) finish_if_complete(&warp->lanes[lane]);
    if (warp->alive) return;
    self->block->live_warps &= ~(1u << ids->warpid);
    for (Barrier *barrier = self->block->barriers; barrier < self->block->barriers + BARRIERS; barrier++)
        if (barrier->waiting) open_if_complete(self->block, barrier);
}

static u32 gather(Warp *warp, u32 place) {
    u32 group = 0;
    EACH_BIT(lane, warp->gathering) group |= (u32)(warp->lanes[lane].place == place) << lane;
    EACH_BIT(lane, group) warp->lanes[lane].result = group;
    warp->gathering &= ~group;
    return group;
}

void await_step(u32 place, int line) {
    self->place = place;
    self->warp->gathering |= 1u << ids->laneid;
    sleep_until_woken(line);
}

// Outside lockstep, the active threads are those that get here before the first of them has its next turn.
u32 active_mask(u32 place, int line) {
    if (launch->block_cycles) return await_step(place, line), self->result;
    self->place = place;
    self->warp->gathering |= 1u << ids->laneid;
    take_turns(line);
    if (self->warp->gathering >> ids->laneid & 1) gather(self->warp, place);
    return self->result;
}

// Wakes, for one instruction, the first warp's threads at the earliest place, or with a seed at any.
int advance_in_lockstep(Block *block) {
    EACH_BIT(number, block->live_warps) {
        Warp *warp = &block->warps[number];
        u32 places[32], count = 0, earliest = ~0u;
        EACH_BIT(lane, warp->gathering) {
            places[count++] = warp->lanes[lane].place;
            if (warp->lanes[lane].place < earliest) earliest = warp->lanes[lane].place;
        }
        if (!count) continue;
        EACH_BIT(lane, gather(warp, launch->is_random ? places[draw() % count] : earliest)) wake(&warp->lanes[lane]);
        cycle++;
        return 1;
    }
    return 0;
}
