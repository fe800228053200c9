// The microbenchmarks are written once, in OpenCL C. This makes CUDA of them, so that both APIs run the same text.
// HAS_PTX is 1 where inline PTX may be used.
#ifdef __CUDACC__
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#define __asm__ asm
#define KERNEL extern "C" __global__ void
#define HELPER __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define SHARED_ADDRESS(pointer) ((uint)__cvta_generic_to_shared(pointer))
#define get_local_id(axis) threadIdx.x
#define get_local_size(axis) blockDim.x
#define get_group_id(axis) blockIdx.x
#define get_num_groups(axis) gridDim.x
#define get_global_id(axis) (blockIdx.x * blockDim.x + threadIdx.x)
#define barrier(fences) __syncthreads()
#define atomic_add atomicAdd
#define atomic_max atomicMax
#define atomic_xchg atomicExch
#else
#define KERNEL __kernel void
#define HELPER
#define GLOBAL __global
#define SHARED __local
#define SHARED_ADDRESS(pointer) ((uint)(size_t)(pointer))
#endif

#define THREAD ((uint)get_local_id(0))
#define THREADS ((uint)get_local_size(0))
#define BLOCK ((uint)get_group_id(0))
#define BLOCKS ((uint)get_num_groups(0))
#define GLOBAL_THREAD ((uint)get_global_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
