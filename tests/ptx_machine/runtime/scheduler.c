// Runs a launch with one fiber for each resident thread.
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#include "threads.h"

#define MAX_THREADS (MAX_RESIDENT_BLOCKS * MAX_WARPS * 32)
#define STACK_BYTES (1 << 20)
// A frame is in use before it is checked.
#define STACK_MARGIN (STACK_BYTES / 2)
// Not a power of two, or all stacks would share a few sets of the cache.
#define FIBER_BYTES (STACK_BYTES + LOCAL_BYTES + 4096 + 320)
#define TURNS_PER_TIME_CHECK 4096

Launch *launch;
Ids *ids;
u64 cycle;

static Thread threads[MAX_THREADS], *queue[MAX_THREADS];
static Block blocks[MAX_RESIDENT_BLOCKS];
static u8 shared_memory[MAX_RESIDENT_BLOCKS][256 << 10] __attribute__((aligned(64)));
static u32 head, queued, turns;
static u64 random_state, deadline_ns;
static jmp_buf scheduler, failure;

static u64 now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

u64 read_clock(void) { return launch->block_cycles ? launch->clock_starts[ids->smid] + cycle : now_ns(); }

u64 read_timer(void) {
    if (!launch->block_cycles) return now_ns();
    return launch->timer_start + cycle / launch->cycles_per_ns / launch->timer_tick_ns * launch->timer_tick_ns;
}

u32 draw(void) {
    random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
    return random_state >> 33;
}

void fault(int line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int used = snprintf(launch->fault, sizeof launch->fault, "thread (%u, %u, %u) of block (%u, %u, %u) ", ids->tid[0],
                        ids->tid[1], ids->tid[2], ids->ctaid[0], ids->ctaid[1], ids->ctaid[2]);
    vsnprintf(launch->fault + used, sizeof launch->fault - used, format, values);
    va_end(values);
    launch->fault_line = line;
    _longjmp(failure, 1);
}

static void check_time(int line) {
    if (++turns % TURNS_PER_TIME_CHECK == 0 && now_ns() > deadline_ns)
        fault(line, "is still running at the time limit of %g s", launch->limit_ns / 1e9);
}

void check_stack(int line) {
    if ((u8 *)__builtin_frame_address(0) < self->stack + STACK_MARGIN) fault(line, "overflows its stack");
    check_time(line);
}

void wake(Thread *thread) { queue[(head + queued++) % MAX_THREADS] = thread; }

void sleep_until_woken(int line) {
    self->line = line;
    check_time(line);
    if (!_setjmp(self->resume)) _longjmp(scheduler, 1);
}

void take_turns(int line) {
    wake(self);
    sleep_until_woken(line);
}

void offer_turn(int line) {
    if (queued && !launch->block_cycles && (!launch->is_random || draw() % 4 == 0)) take_turns(line);
    else check_time(line);
}

void exit_thread(void) {
    leave_warp();
    _longjmp(scheduler, 1);
}

// A context is made once for each fiber, because switching with it costs a system call.
static void fiber(void) {
    if (!_setjmp(self->start)) _longjmp(scheduler, 1);
    launch->entry(0);
    exit_thread();
}

static void make_fiber(void) {
    static ucontext_t context;
    u8 *memory = mmap(0, FIBER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) fault(0, "gets no stack from the host");
#ifdef MADV_NOHUGEPAGE
    madvise(memory, FIBER_BYTES, MADV_NOHUGEPAGE);
#endif
    self->local = memory;
    self->stack = memory + LOCAL_BYTES;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = self->stack, .ss_size = STACK_BYTES + (self - threads) % 64 * 64};
    makecontext(&context, fiber, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

static void unravel(u64 number, const u64 *sizes, u32 *index) {
    for (int axis = 0; axis < 3; number /= sizes[axis++]) index[axis] = number % sizes[axis];
}

static void start_block(Block *block, u64 number) {
    u32 size = launch->block[0] * launch->block[1] * launch->block[2], slot = block - blocks;
    *block = (Block){.number = number, .shared = shared_memory[slot]};
    fill_with_garbage(block->shared, launch->shared_bytes);
    if (launch->block_cycles) launch->block_cycles[2 * number] = cycle;
    Ids own = {.smid = number % launch->sms, .frame = LOCAL_TOP};
    unravel(number, launch->grid, own.ctaid);
    for (u32 index = 0; index < size; index++) {
        ids = &threads[slot * size + index].ids;
        own.laneid = index % 32, own.warpid = index / 32;
        unravel(index, launch->block, own.tid);
        *ids = own;
        if (!self->stack) make_fiber();
        self->block = block, self->warp = &block->warps[own.warpid], self->is_new = 1;
        self->copy_count = self->copy_groups = 0;
        self->warp->lanes = self - own.laneid;
        self->warp->alive |= 1u << own.laneid;
        block->live_warps |= 1u << own.warpid;
        wake(self);
    }
}

static __attribute__((noinline)) void run_next_thread(void) {
    Thread **chosen = &queue[(head + (launch->is_random && !launch->block_cycles ? draw() % queued : 0)) % MAX_THREADS];
    ids = &(*chosen)->ids;
    *chosen = queue[head++ % MAX_THREADS];
    queued--;
    if (_setjmp(scheduler)) return;
    int is_new = self->is_new;
    self->is_new = 0;
    _longjmp(is_new ? self->start : self->resume, 1);
}

static __attribute__((noinline)) void run_blocks(void) {
    u64 count = launch->grid[0] * launch->grid[1] * launch->grid[2], started = 0;
    for (; started < count && started < launch->resident_blocks; started++) start_block(&blocks[started], started);
    u64 resident = started;
    while (queued || (launch->block_cycles && advance_in_lockstep(blocks))) {
        run_next_thread();
        Block *block = self->block;
        if (block->live_warps) continue;
        if (launch->block_cycles) launch->block_cycles[2 * block->number + 1] = cycle;
        if (started < count) start_block(block, started++);
    }
    for (Block *block = blocks; block < blocks + resident; block++)
        EACH_BIT(number, block->live_warps) {
            Warp *warp = &block->warps[number];
            ids = &warp->lanes[__builtin_ctz(warp->alive)].ids;
            fault(self->line, "waits for ever: a deadlock");
        }
}

// Returns whether the launch ended without a fault.
int run(Launch *request) {
    launch = request;
    cycle = head = queued = 0;
    random_state = request->seed;
    deadline_ns = now_ns() + request->limit_ns;
    reset_garbage();
    if (_setjmp(failure)) return 0;
    run_blocks();
    return 1;
}
