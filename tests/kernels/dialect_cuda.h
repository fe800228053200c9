// Lets a test kernel be written once for both languages.
#define KERNEL extern "C" __global__ void
#define HELPER __device__ __noinline__
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()
#define FULL_BARRIER() __syncthreads()
#define AXIS(vector, d) ((d) == 0 ? vector.x : (d) == 1 ? vector.y : vector.z)
#define THREAD(d) AXIS(threadIdx, d)
#define BLOCK(d) AXIS(blockIdx, d)
#define THREADS(d) AXIS(blockDim, d)
#define BLOCKS(d) AXIS(gridDim, d)
#define GLOBAL_ID(d) (BLOCK(d) * THREADS(d) + THREAD(d))
#define GLOBAL_SIZE(d) (BLOCKS(d) * THREADS(d))
#define ATOMIC_ADD atomicAdd
