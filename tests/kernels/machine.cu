// What the PTX machine must get right beyond the workloads. test_ptx_machine.py has the answers.
#define KERNEL extern "C" __global__ void
#define HELPER __device__ __noinline__
#define ALL 0xffffffffu

struct Mixed { char c; short s[3]; double d; };
struct __attribute__((packed)) Packed { char c; int *p; };

__constant__ int primes[5] = {2, 3, 5, 7};
__device__ int table[4] = {10, 20, 30, 40};
__device__ int *third = table + 2;
__device__ Packed packed = {1, table + 1};

HELPER int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
HELPER int twice(int n) { return 2 * n; }
HELPER int read(const int *from) { return *from; }
HELPER Mixed turned(Mixed m, int i) { return {char(m.c - 1), {m.s[i % 3], m.s[0], m.s[1]}, m.d * 2}; }
__device__ int (*functions[2])(int) = {fibonacci, twice};

KERNEL calls(int *out) {
    __shared__ int fixed[64];
    extern __shared__ int dynamic[];
    int t = threadIdx.x, own[4] = {t, 2 * t, 3 * t, 4 * t};
    fixed[t] = t + 100, dynamic[t] = t + 200;
    __syncthreads();
    const int *places[] = {table + 3, fixed + 63 - t, dynamic + 63 - t, own + t % 4, primes + t % 5};
    const int *at = places[t % 5];
    Mixed m = turned({-3, {1, -2, 3}, t + 0.5}, t);
    if (t > 99) printf("%d", t);
    out += 6 * t;
    out[0] = functions[t % 2](t % 12);
    out[1] = read(at);
    out[2] = __isGlobal(at) + 2 * __isShared(at) + 4 * __isLocal(at);
    out[3] = m.c + m.s[0] + int(m.d);
    out[4] = *third + *packed.p;
    out[5] = primes[t % 5];
}

// The last threads of the second warp, and all of the third, leave first.
KERNEL together(int *out) {
    __shared__ int handed[32];
    int t = threadIdx.x;
    if (t >= 56) return;
    unsigned members = t < 32 ? ALL : 0xffffff;
    out += 12 * t;
    out[0] = __syncthreads_count(t % 3 == 0);
    out[1] = __syncthreads_and(t < 56) + 2 * __syncthreads_and(t < 55) + 4 * __syncthreads_or(t == 55);
    out[2] = __shfl_up_sync(members, t, 3, 8);
    out[3] = __shfl_down_sync(members, t, 3, 8);
    out[4] = __shfl_xor_sync(members, t, 5);
    out[5] = __shfl_sync(members, t, 6, 4);
    out[6] = __ballot_sync(members, t % 2);
    out[7] = __match_any_sync(members, (long long)(t / 4) << 32);
    out[8] = __reduce_min_sync(members, -t);
    unsigned alike = members & 0x55555555u << t % 2;
    out[9] = t % 2 ? __reduce_add_sync(alike, t) : __all_sync(alike, t < 32) + 2 * __any_sync(alike, t == 34);
    int same;
    __match_all_sync(members, t / 40, &same);
    out[10] = same;
    __syncwarp(members);
    if (t < 32) {
        handed[t] = t * t;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
    }
    out[11] = t < 32 ? 0 : handed[t - 32];
}

KERNEL counters(int *out) {
    while (atomicCAS(out, 0, 1)) __nanosleep(20);
    __threadfence();
    ++*(volatile int *)(out + 1);
    __threadfence();
    atomicExch(out, 0);
    atomicMin(out + 2, -(int)threadIdx.x);
    atomicInc((unsigned *)out + 3, 6);
    atomicAdd((float *)out + 4, 0.5f);
    // The threads that are active together count themselves once.
    unsigned active = __activemask();
    if (__shfl_sync(active, threadIdx.x, __ffs(active) - 1) == threadIdx.x) atomicAdd(out + 5, __popc(active));
}

// The compiler's own division mixes the carries of additions and subtractions.
KERNEL divide(unsigned __int128 *pairs) { pairs[2 * threadIdx.x] /= pairs[2 * threadIdx.x + 1]; }

KERNEL race(int *out) { *out += 1; }
