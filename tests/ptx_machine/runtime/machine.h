// What translated PTX may call. It includes nothing, so that a kernel compiles quickly.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;
typedef __int128 s128;

// A function takes the places of its results, and then those of its arguments.
typedef void Function(void **);

// The order is that of `Request` in launching.py.
typedef struct {
    Function *entry;
    u64 grid[3], block[3];
    u8 *pool;
    u16 *granule_bytes;
    u64 pool_bytes;
    u8 *constants;
    u64 constant_bytes;
    u8 *parameters;
    u64 parameter_bytes;
    u64 *variables;
    u64 shared_bytes, dynamic_bytes;
    u64 sms, resident_blocks, number, is_random, seed, limit_ns;
    // In lockstep alone: the clocks count instructions, and each block's first and last cycle are noted.
    u64 *block_cycles, *clock_starts, timer_start, timer_tick_ns, cycles_per_ns;
    u64 fault_line;
    char fault[256];
} Launch;

typedef struct {
    u32 tid[3], ctaid[3], laneid, warpid, smid;
    // The lowest local address in use.
    u64 frame;
} Ids;

extern Launch *launch;
extern Ids *ids;

// memory.c. The generic address of a space's first byte is its window; the build defines them.
enum { GENERIC, GLOBAL, SHARED, LOCAL, CONST, PARAM };
enum { READS = 1, WRITES = 2, STRONG = 4 };
void *reach(int space, u64 address, u32 bytes, int how, int line);
int is_in(int space, u64 address);
void fill_with_garbage(void *start, u64 bytes);
u64 push_frame(u64 bytes, u64 alignment, int line);

// copies.c
void start_copy(void *target, const void *source, u32 bytes, u32 source_bytes, int line);
void commit_copies(void);
void await_copies(u32 groups_left);
u64 address_in_lane(u64 address, u32 lane, int line);

// scheduler.c
_Noreturn void fault(int line, const char *format, ...);
_Noreturn void exit_thread(void);
void offer_turn(int line);
void check_stack(int line);
u64 read_clock(void);
u64 read_timer(void);

// warps.c
enum { SYNC, ARRIVE, RED_POPC, RED_AND, RED_OR };
enum {
    WARP_SYNC, SHFL_UP, SHFL_DOWN, SHFL_BFLY, SHFL_IDX, VOTE_ALL, VOTE_ANY, VOTE_UNI, VOTE_BALLOT, MATCH_ANY, MATCH_ALL,
    REDUX_ADD, REDUX_MIN, REDUX_MAX, REDUX_AND, REDUX_OR, REDUX_XOR, ELECT, BARRIER
};
// The result is in the low word, and its predicate above it.
u64 collective(int kind, u32 members, u64 value, u32 lane, u32 clamp, int line);
u32 barrier(int kind, u32 number, u32 threads, int predicate, int line);
u32 active_mask(u32 place, int line);
void await_step(u32 place, int line);

// numbers.c
enum { RN, RZ, RM, RP };
#define as_f32(bits) (((union { u32 u; float f; }){bits}).f)
#define as_f64(bits) (((union { u64 u; double f; }){bits}).f)
#define as_f16(bits) widen(bits, 5, 10)
#define as_bf16(bits) widen(bits, 8, 7)
#define from_f16(value) narrow(value, 5, 10)
#define from_bf16(value) narrow(value, 8, 7)
u32 from_f32(float value);
u64 from_f64(double value);
double widen(u16 bits, int exponent_bits, int fraction_bits);
u16 narrow(double value, int exponent_bits, int fraction_bits);
void set_rounding(int mode);
double saturate(double value);
double extreme(double a, double b, int is_max, int keeps_nan);
s128 clamp(s128 value, int bits, int is_signed);
s128 to_integer(double value, int bits, int is_signed, int nan_is_zero);
u64 reverse_bits(u64 value, int bits);
u32 find_bit(u64 value, int bits, int gives_shift);
u32 find_nth_bit(u32 mask, u32 base, s32 offset);
u64 extract_field(u64 value, u32 start, u32 length, int bits, int is_signed);
u64 insert_field(u64 field, u64 value, u32 start, u32 length, int bits);
u32 permute(u32 a, u32 b, u32 picks);
u32 look_up_bits(u32 a, u32 b, u32 c, u32 table);
