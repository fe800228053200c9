// Checks each access, and finds the host's memory behind a device's address.
#include <string.h>

#include "threads.h"

#define GARBAGE_BYTES 8192

static const u64 windows[] = {0, 0, SHARED_WINDOW, LOCAL_WINDOW, CONST_WINDOW, PARAM_WINDOW};
static const char *space_names[] = {"generic", "global", "shared", "local", "const", "param"};
static u8 garbage[2 * GARBAGE_BYTES];
static u32 garbage_offset;

void reset_garbage(void) {
    u64 state = launch->number;
    for (u32 i = 0; i < sizeof garbage; i++) garbage[i] = (state = state * 6364136223846793005ull + 1) >> 56 | 0x10;
    garbage_offset = 0;
}

void fill_with_garbage(void *start, u64 bytes) {
    for (u64 done = 0; done < bytes; done += GARBAGE_BYTES) {
        garbage_offset = (garbage_offset + 1237) % GARBAGE_BYTES;
        u64 left = bytes - done;
        memcpy((u8 *)start + done, garbage + garbage_offset, left < GARBAGE_BYTES ? left : GARBAGE_BYTES);
    }
}

static u8 *local_at(u64 address) { return self->local + (address - (LOCAL_TOP - LOCAL_BYTES)); }

u64 push_frame(u64 bytes, u64 alignment, int line) {
    check_stack(line);
    if (LOCAL_TOP - ids->frame + bytes + alignment > LOCAL_BYTES) fault(line, "overflows its stack");
    ids->frame = (ids->frame - bytes) & -alignment;
    fill_with_garbage(local_at(ids->frame), bytes);
    return ids->frame;
}

static int space_of(u64 address) {
    for (int space = SHARED; space <= PARAM; space++)
        if (address - windows[space] < WINDOW_BYTES) return space;
    return GLOBAL;
}

// The kernel's parameters lie within the global window.
int is_in(int space, u64 address) { return space_of(address) == space || (space == GLOBAL && is_in(PARAM, address)); }

static int fits(u64 offset, u32 bytes, u64 size) { return offset < size && offset + bytes <= size; }

static u8 *find(int space, u64 at, u32 bytes) {
    switch (space) {
    case SHARED:
        at -= SHARED_START;
        return fits(at, bytes, launch->shared_bytes) ? self->block->shared + at : 0;
    case LOCAL: return at >= ids->frame && fits(at, bytes, LOCAL_TOP) ? local_at(at) : 0;
    case CONST: return fits(at, bytes, launch->constant_bytes) ? launch->constants + at : 0;
    case PARAM: return fits(at, bytes, launch->parameter_bytes) ? launch->parameters + at : 0;
    }
    // An aligned access lies in one granule.
    at -= POOL_START;
    if (at >= launch->pool_bytes) return 0;
    return fits(at % GRANULE_BYTES, bytes, launch->granule_bytes[at / GRANULE_BYTES]) ? launch->pool + at : 0;
}

void *reach(int named_space, u64 address, u32 bytes, int how, int line) {
    int space = named_space == GENERIC ? space_of(address) : named_space;
    int is_atomic = how & READS && how & WRITES, others_see_it = space == GLOBAL || space == SHARED;
    if (how & STRONG || (launch->is_random && others_see_it)) offer_turn(line);
    u8 *found = find(space, named_space == GENERIC ? address - windows[space] : address, bytes);
    const char *flaw = !found ? "out of bounds" : address & (bytes - 1) ? "misaligned" : 0;
    if (!flaw && how & WRITES && !others_see_it && (space != LOCAL || is_atomic)) flaw = "not allowed in that space";
    if (!flaw) return found;
    const char *verb = is_atomic ? "updates" : how & WRITES ? "writes" : "reads", *name = space_names[named_space];
    fault(line, "%s %u bytes at the %s address 0x%llx, which is %s", verb, bytes, name, address, flaw);
}
