// The runtime is written once. This is all that differs between CUDA and OpenCL C.
#ifdef __CUDACC__
typedef unsigned char uchar;
typedef unsigned int uint;
typedef unsigned long long ulong;
#define __asm__ asm
#define WARPLAB_GLOBAL
#define WARPLAB_INLINE static __device__ __forceinline__
#define WARPLAB_RARE static __device__ __noinline__
#define warplab_exchange(word, value) atomicExch(word, value)
#define warplab_swap_if(word, expected, value) atomicCAS(word, expected, value)
#define warplab_add(word, value) atomicAdd(word, value)
#define warplab_or(word, value) atomicOr(word, value)
#define warplab_max(word, value) atomicMax(word, value)
#define warplab_drain() __threadfence()
#define warplab_lowest_bit(bits) (__ffs(bits) - 1)
#define warplab_along(axis, sizes) (axis == 0 ? sizes.x : axis == 1 ? sizes.y : sizes.z)
#define warplab_local_id(axis) warplab_along(axis, threadIdx)
#define warplab_local_size(axis) warplab_along(axis, blockDim)
#define warplab_block_id(axis) warplab_along(axis, blockIdx)
#define warplab_blocks(axis) warplab_along(axis, gridDim)
#else
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define WARPLAB_GLOBAL __global
#define WARPLAB_INLINE __attribute__((always_inline))
#define WARPLAB_RARE __attribute__((noinline))
#define warplab_exchange(word, value) atom_xchg(word, value)
#define warplab_swap_if(word, expected, value) atom_cmpxchg(word, expected, value)
#define warplab_add(word, value) atom_add(word, value)
#define warplab_or(word, value) atom_or(word, value)
#define warplab_max(word, value) atom_max(word, value)
#ifdef __NV_CL_C_VERSION
// NVIDIA's mem_fence reaches only the work-group.
#define warplab_drain() __asm__ volatile("membar.gl;" ::: "memory")
#else
#define warplab_drain() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif
#define warplab_lowest_bit(bits) (31 - clz((uint)((bits) & -(bits))))
#define warplab_local_id(axis) get_local_id(axis)
#define warplab_local_size(axis) get_local_size(axis)
#define warplab_block_id(axis) get_group_id(axis)
#define warplab_blocks(axis) get_num_groups(axis)
#endif

typedef WARPLAB_GLOBAL ulong *warplab_words;
// Past the SM's own cache, which does not see what other SMs write.
#define warplab_fresh(word) (*(volatile WARPLAB_GLOBAL ulong *)(word))

// Nanoseconds on NVIDIA's GPUs and the time stamp counter on x86. Elsewhere time stands still.
WARPLAB_INLINE ulong warplab_now(void) {
    ulong now = 1;
#if defined(__CUDACC__) || defined(__NV_CL_C_VERSION)
    __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
#elif defined(__x86_64__)
    now = __builtin_readcyclecounter();
#endif
    return now;
}
