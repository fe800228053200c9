// Asynchronous copies, which land as late as they may, and the rows of the matrices that a warp moves.
#include <stdlib.h>
#include <string.h>

#include "threads.h"

#define MAX_COPIES 256

void start_copy(void *target, const void *source, u32 bytes, u32 source_bytes, int line) {
    if (source_bytes > bytes) fault(line, "copies %u bytes into %u", source_bytes, bytes);
    if (self->copy_count == MAX_COPIES) fault(line, "has more copies under way than the machine can keep");
    if (!self->copies) self->copies = malloc(MAX_COPIES * sizeof(Copy));
    Copy *copy = &self->copies[self->copy_count++];
    *copy = (Copy){.target = target, .bytes = bytes, .group = self->copy_groups};
    if (source_bytes) memcpy(copy->data, source, source_bytes);
}

void commit_copies(void) { self->copy_groups++; }

void await_copies(u32 groups_left) {
    u32 done = 0;
    for (; done < self->copy_count && self->copies[done].group + groups_left < self->copy_groups; done++)
        memcpy(self->copies[done].target, self->copies[done].data, self->copies[done].bytes);
    self->copy_count -= done;
    if (done) memmove(self->copies, self->copies + done, self->copy_count * sizeof(Copy));
}

u64 address_in_lane(u64 address, u32 lane, int line) {
    u64 low = (u32)collective(SHFL_IDX, ~0u, (u32)address, lane, 31, line);
    return low | collective(SHFL_IDX, ~0u, address >> 32, lane, 31, line) << 32;
}
