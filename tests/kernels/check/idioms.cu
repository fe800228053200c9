// Kernels as CUDA programs have them. Each runs in 4 blocks of 64 threads; `a` counts up and `b` is zeros, 256 of each.
// A comment `// expect: KIND` marks each line that a finding has to name, and no other finding may be made.
#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL spin_lock(int *a, int *b, int n) {
    if (T % 32) return;
    while (atomicCAS(b, 0, 1)) {}
    __threadfence();
    a[0] += 1;
    __threadfence();
    atomicExch(b, 0);
}

KERNEL lock_released_by_a_volatile_store(int *a, int *b, int n) {
    if (T) return;
    while (atomicCAS(b, 0, 1)) {}
    a[0] += 1;
    __threadfence();
    *(volatile int *)b = 0;
}

KERNEL two_locks_for_one_value(int *a, int *b, int n) {
    if (T) return;
    while (atomicCAS(b + blockIdx.x % 2, 0, 1)) {}
    a[0] += 1;  // expect: race
    __threadfence();
    atomicExch(b + blockIdx.x % 2, 0);
}

KERNEL fence_of_the_block_only(int *a, int *b, int n) {
    if (T) return;
    a[blockIdx.x] = 7 + blockIdx.x;  // expect: race
    __threadfence_block();
    if (atomicAdd(b, 1) == 3) b[1] = a[0] + a[1] + a[2] + a[3];  // expect: race
}

KERNEL ticket_that_nobody_looks_at(int *a, int *b, int n) {
    if (T) return;
    a[blockIdx.x] = 7 + blockIdx.x;  // expect: race
    __threadfence();
    atomicAdd(b, 1);
    if (blockIdx.x) b[blockIdx.x] = a[blockIdx.x - 1];  // expect: race
}

KERNEL written_after_the_fence(int *a, int *b, int n) {
    if (T) return;
    __threadfence();
    a[blockIdx.x] = 7 + blockIdx.x;  // expect: race
    if (atomicAdd(b, 1) == 3) b[1] = a[0] + a[1] + a[2] + a[3];  // expect: race
}

__device__ unsigned int finished;
KERNEL last_block_resets_its_counter(int *a, int *b, int n) {
    __shared__ bool is_last;
    a[I] = 2 * I;
    __threadfence();
    __syncthreads();
    if (T == 0) is_last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    b[T] = a[T] + a[T + 64] + a[T + 128] + a[T + 192];
    if (T == 5) finished = 0;
}

KERNEL ticket_passed_on_by_a_shuffle(int *a, int *b, int n) {
    if (T >= 32) return;
    a[blockIdx.x * 32 + T] = T;
    __threadfence();
    __syncwarp();
    int ticket = __shfl_sync(~0u, T == 0 ? atomicAdd(b, 1) : 0, 0);
    if (ticket == 3) b[1 + T] = a[4 * T];
}

__device__ void wait_for_grid(int *arrivals, int round) {
    __syncthreads();
    if (T == 0) {
        __threadfence();
        atomicAdd(arrivals, 1);
        while (*(volatile int *)arrivals < round * gridDim.x) {}
    }
    __syncthreads();
}

KERNEL barrier_of_the_grid(int *a, int *b, int n) {
    for (int round = 0; round < 3; round++) {
        int next = a[(I + 70) % n];
        wait_for_grid(b, 2 * round + 1);
        a[I] = next;
        wait_for_grid(b, 2 * round + 2);
    }
}

KERNEL one_barrier_of_the_grid_too_few(int *a, int *b, int n) {
    for (int round = 0; round < 3; round++) {
        int next = a[(I + 70) % n];  // expect: race
        wait_for_grid(b, round + 1);
        a[I] = next;  // expect: race
    }
}

KERNEL chain_of_flags(int *a, int *b, int n) {
    if (T) return;
    while (blockIdx.x && !((volatile int *)b)[blockIdx.x - 1]) {}
    a[blockIdx.x] = a[0] + 1;
    __threadfence();
    ((volatile int *)b)[blockIdx.x] = 1;
}

KERNEL compare_and_swap_loop(int *a, int *b, int n) {
    int old = *b, assumed;  // expect: race warning
    do {
        assumed = old;
        old = atomicCAS(b, assumed, max(assumed, a[I]));  // expect: race warning
    } while (old != assumed);
}

KERNEL test_and_set(int *a, int *b, int n) {
    if (b[a[I] / 8] == 0)  // expect: race warning
        b[a[I] / 8] = n;  // expect: race warning
}

KERNEL one_warp_counts_without_atomics(int *a, int *b, int n) {
    if (I < 32) b[0] += 1;  // expect: race
}

KERNEL zeroed_without_a_barrier(int *a, int *b, int n) {
    __shared__ int flags[64];
    flags[T] = 0;  // expect: race
    if (flags[63 - T] == 0) b[I] = 1;  // expect: race
}

KERNEL flag_tested_without_a_barrier(int *a, int *b, int n) {
    __shared__ int found;
    if (T == 0) found = 0;
    __syncthreads();
    if (T % 4 == 1) found = 1;  // expect: race
    if (found) b[I] = 1;  // expect: race
}

KERNEL counter_read_without_a_barrier(int *a, int *b, int n) {
    __shared__ int count;
    if (T == 0) count = 0;
    __syncthreads();
    if (T >= 32) return;
    int slot = atomicAdd(&count, 1);  // expect: race
    slot = __shfl_sync(~0u, slot, T);
    b[blockIdx.x * 64 + slot] = count;  // expect: race
}

KERNEL all_store_one_value_and_use_it(int *a, int *b, int n) {
    __shared__ int pivot;
    pivot = a[blockIdx.x + 1];  // expect: race warning
    b[I] = a[I] / pivot;  // expect: race warning
}

KERNEL volatile_flag_reset_too_early(int *a, int *b, int n) {
    volatile __shared__ int changed;
    int rounds = 0;
    do {
        if (T == 0) changed = 0;  // expect: race
        __syncthreads();
        if (T == 9 && rounds++ < 1) changed = 1;
        __syncthreads();
    } while (changed);  // expect: race
}

KERNEL shrinking_warp_syncs(int *a, int *b, int n) {
    __shared__ int sums[64];
    sums[T] = a[I];
    __syncwarp();
    for (int step = 16; step && T % 32 < step; step /= 2) {
        sums[T] += sums[T + step];
        __syncwarp((1u << step) - 1);
    }
    if (T % 32 == 0) b[I] = sums[T];
}

KERNEL warp_sync_between_warps(int *a, int *b, int n) {
    __shared__ int tile[64];
    tile[T] = a[I];  // expect: race
    __syncwarp();
    b[I] = tile[63 - T];  // expect: race
}

KERNEL named_barriers(int *a, int *b, int n) {
    __shared__ int tile[32];
    if (T < 32) {
        tile[T] = a[I];
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        b[I] = tile[63 - T];
    }
}

KERNEL threads_that_have_exited(int *a, int *b, int n) {
    __shared__ int tile[64];
    if (T >= 40) return;
    tile[T] = a[I];
    b[I] = __syncthreads_count(T % 2);
    b[I] += tile[39 - T];
}

KERNEL a_barrier_in_each_branch(int *a, int *b, int n) {
    if (T % 2) {
        b[I] = 1;
        __syncthreads();  // expect: barrier_divergence
    } else {
        b[I] = 2;
        __syncthreads();
    }
}

struct Span {
    int *data;
    int size;
    __device__ int &operator[](int index) const { return data[index]; }
};

KERNEL spans_and_lambdas(int *a, int *b, int n) {
    __shared__ int tile[64];
    int own[4] = {1, 2, 3, 4};
    Span spans[] = {{a, n}, {tile, 64}, {own, 4}};
    auto last = [&](int which) { return spans[which][spans[which].size - 1]; };
    spans[1][T] = 1;
    __syncthreads();
    int *end = own + 4;
    b[I] = last(T % 3) + end[-1] + (end - own) + ((size_t)(a + 4) % 16 == 0) + (a != b);
}

KERNEL span_into_its_neighbour(int *a, int *b, int n) {
    Span spans[] = {{a, n}, {b, n}};
    spans[T % 2][n + 8 + I] = 1;  // expect: out_of_bounds
}

#define SIZE 4
KERNEL constant_index_past_a_private_array(int *a, int *b, int n) {
    int before[SIZE], own[SIZE], after[SIZE];
    for (int i = 0; i < SIZE; i++) before[i] = own[i] = after[i] = a[i];
    if (n < 0) own[SIZE + 1] = 1;
    own[SIZE] = 1;  // expect: out_of_bounds
    b[I] = before[T % SIZE] + own[T % SIZE] + after[T % SIZE];
}

KERNEL bytes_past_a_private_array(int *a, int *b, int n) {
    char own[3] = {1, 2, 3};
    b[I] = own[T % 4];  // expect: out_of_bounds
}

__device__ int depth(int *counts, int left) {
    int own[2] = {left, counts[0]};
    return left ? depth(own, left - 1) + own[left % 2] : 0;
}
__device__ int twice(const int *value) { return 2 * *value; }
__device__ int past(const int *value) { return value[256]; }  // expect in through_a_function_pointer: out_of_bounds

KERNEL recursion_and_printing(int *a, int *b, int n) {
    __shared__ char word[2];
    if (T == 0) word[0] = 'x', word[1] = 0;
    __syncthreads();
    b[I] = depth(a, T % 4);
    if (I == 0) printf("%s %s %d\n", "word", word, b[0]);
}

KERNEL through_a_function_pointer(int *a, int *b, int n) { b[I] = (a[I] % 2 ? twice : past)(a + I); }

KERNEL library_call_out_of_bounds(int *a, int *b, int n) {
    atomicAdd(b + I, __ldg(a + I));
    atomicAdd(b + I, __ldg(a + I + 1));  // expect: out_of_bounds
}

KERNEL null_pointer(int *a, int *b, int n) {
    int *chosen = a[I] == 9 ? nullptr : a;
    b[I] = chosen[I];  // expect: out_of_bounds
}

struct Padded {
    char tag;
    double value;
};

KERNEL structs_with_padding(int *a, int *b, int n) {
    __shared__ Padded items[64];
    items[T].tag = T;
    items[T].value = T;
    __syncthreads();
    Padded copy = items[63 - T];
    b[I] = copy.tag + copy.value;
}

KERNEL struct_with_padding_at_its_end(int *a, int *b, int n) {
    struct Best {
        double value;
        int index;
    };
    __shared__ Best best[64];
    best[T].value = T;
    best[T].index = T;
    __syncthreads();
    Best copy = best[63 - T];
    b[I] = copy.index + copy.value;
}

KERNEL padded_struct_in_one_load(int *a, int *b, int n) {
    struct __align__(4) Pixel {
        unsigned char red, green, blue;
    };
    __shared__ Pixel pixels[64];
    pixels[T].red = pixels[T].green = pixels[T].blue = T;
    Pixel copy = pixels[T];
    b[I] = copy.red + copy.blue;
}

KERNEL vector_over_an_unwritten_tail(int *a, int *b, int n) {
    __shared__ __align__(16) int tile[64];
    if (T < 62) tile[T] = T;
    __syncthreads();
    int4 four = ((int4 *)tile)[T % 16];  // expect: uninitialized
    b[I] = four.x + four.y + four.z + four.w;
}

KERNEL mathematics(int *a, int *b, int n) {
    float x = a[I];
    b[I] = sinf(x * 1e20f) + expf(-x) + powf(x, 0.5f) + log(x + 1.0) + fminf(x, __int_as_float(0x7f800000));
}

KERNEL endless_outer_loop(int *a, int *b, int n) {
    if (I) return;
    while (((volatile int *)a)[1]) {  // expect: timeout
        for (int i = 0; i < 100; i++) b[I] += i;
    }
}

KERNEL one_lane_signals_for_its_warp(int *a, int *b, int n) {
    __shared__ int early[32], late[32], flag;
    if (T == 0) flag = 0;
    __syncthreads();
    if (T < 32) {
        early[T] = a[I];
        __syncwarp();
        late[T] = a[I];  // expect: race
        if (T == 0) {
            __threadfence_block();
            atomicExch(&flag, 1);
        }
    } else {
        while (!atomicAdd(&flag, 0)) {}
        b[I] = early[63 - T];
        b[I] += late[63 - T];  // expect: race
    }
}

__device__ int upper_bits(const char *text) { return ((unsigned long long)text >> 48) + (text[1] != 'b'); }
KERNEL literals_keep_their_addresses(int *a, int *b, int n) { b[I + n * upper_bits("abc")] = 1; }
