// The state that the parts of the runtime share.
#pragma once
#include <setjmp.h>

#include "machine.h"

#define MAX_WARPS 32
#define BARRIERS 16
// Local memory grows down from here.
#define LOCAL_TOP 0xfffc00
#define LOCAL_BYTES (512 << 10)
#define EACH_BIT(bit, mask) for (u32 rest = (mask), bit; rest && (bit = __builtin_ctz(rest), 1); rest &= rest - 1)

typedef struct Thread Thread;

typedef struct {
    Thread *lanes;
    // Masks of lanes: those in a collective that is not complete, and those that look for others at their `place`.
    u32 alive, waiting, gathering;
} Warp;

typedef struct {
    // Masks of warps.
    u32 arrived, waiting;
    u32 arrivals, expected_threads, voters, votes;
} Barrier;

typedef struct {
    u64 number;
    u32 live_warps;
    Warp warps[MAX_WARPS];
    Barrier barriers[BARRIERS];
    u8 *shared;
} Block;

typedef struct {
    u8 *target, data[16];
    u32 bytes, group;
} Copy;

struct Thread {
    Ids ids;
    Block *block;
    Warp *warp;
    // Where it last stopped, and what it brought there.
    int line, kind, barrier_kind;
    u32 members, lane, clamp, place;
    u64 value, result;
    int is_new;
    // Those that it has not waited for, and the number of groups that it has committed.
    Copy *copies;
    u32 copy_count, copy_groups;
    u8 *stack, *local;
    jmp_buf start, resume;
};

#define self ((Thread *)ids)

extern u64 cycle;

void wake(Thread *thread);
void sleep_until_woken(int line);
void take_turns(int line);
void leave_warp(void);
int advance_in_lockstep(Block *block);
u32 draw(void);
void reset_garbage(void);
