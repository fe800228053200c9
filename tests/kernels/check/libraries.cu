// As idioms.cu, for kernels that use NVIDIA's headers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)
namespace cg = cooperative_groups;

KERNEL cub_scan_and_reduce(int *a, int *b, int n) {
    using Scan = cub::BlockScan<int, 64>;
    using Reduce = cub::BlockReduce<int, 64>;
    __shared__ union {
        Scan::TempStorage scan;
        Reduce::TempStorage reduce;
    } storage;
    int before;
    Scan(storage.scan).ExclusiveSum(a[I], before);
    __syncthreads();
    int total = Reduce(storage.reduce).Sum(before);
    b[I] = T ? before : total;
}

KERNEL cub_storage_used_twice(int *a, int *b, int n) {
    using Reduce = cub::BlockReduce<int, 64>;
    __shared__ Reduce::TempStorage storage;
    int first = Reduce(storage).Sum(a[I]);  // expect: race
    int second = Reduce(storage).Sum(a[I] * 3);  // expect: race
    if (T == 0) b[I] = first + second;
}

KERNEL tiles_of_cooperative_groups(int *a, int *b, int n) {
    __shared__ int values[64];
    auto block = cg::this_thread_block();
    auto tile = cg::tiled_partition<8>(block);
    values[T] = a[I];
    tile.sync();
    int sum = cg::reduce(tile, values[T ^ 7], cg::plus<int>());
    block.sync();
    values[63 - T] = sum;
    block.sync();
    b[I] = values[T];
}

KERNEL tile_of_two_warps(int *a, int *b, int n) {
    __shared__ int values[64];
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    values[T] = a[I];
    tile.sync();
    b[I] = cg::reduce(tile, values[63 - T], cg::plus<int>());
}

KERNEL inlined_barrier_in_a_branch(int *a, int *b, int n) {
    auto block = cg::this_thread_block();
    if (T < 32) {
        b[I] = 1;
        cg::sync(block);  // expect: barrier_divergence
    }
    b[I] += 1;
    cg::sync(block);
}

KERNEL release_and_acquire(int *a, int *b, int n) {
    if (T) return;
    cuda::atomic_ref<int, cuda::thread_scope_device> turn(*b);
    while (turn.load(cuda::memory_order_acquire) != blockIdx.x) {}
    a[0] += 1;
    turn.store(blockIdx.x + 1, cuda::memory_order_release);
}

KERNEL halves(int *a, int *b, int n) {
    __shared__ __half2 pairs[64];
    pairs[T] = __floats2half2_rn(a[I], 1);
    __syncthreads();
    b[I] = __half2float(__hadd(pairs[63 - T].x, pairs[T].y));
}

KERNEL asynchronous_copy(int *a, int *b, int n) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(tile + T, a + I + 1, 4);  // expect: out_of_bounds
    __pipeline_commit();
    __pipeline_wait_prior(0);
    b[I] = 1;
}

KERNEL two_buffers_of_copies(int *a, int *b, int n) {
    __shared__ int tiles[2][64];
    __pipeline_memcpy_async(tiles[0] + T, a + T, 4);
    __pipeline_commit();
    for (int turn = 0; turn < 3; turn++) {
        __pipeline_memcpy_async(tiles[~turn & 1] + T, a + 64 * (turn + 1) + T, 4);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        b[I] += tiles[turn & 1][63 - T];
        __syncthreads();
    }
    __pipeline_wait_prior(0);
}

KERNEL one_group_of_copies_too_few(int *a, int *b, int n) {
    __shared__ int first[64], second[64];
    __pipeline_memcpy_async(first + T, a + I, 4);
    __pipeline_commit();
    __pipeline_memcpy_async(second + T, a + T, 4);  // expect: race
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    b[I] = first[63 - T];
    b[I] += second[63 - T];  // expect: race
    __syncthreads();
    __pipeline_wait_prior(0);
}
