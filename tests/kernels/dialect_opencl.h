// Lets a test kernel be written once for both languages.
#define KERNEL __kernel void
#define HELPER
#define GLOBAL __global
#define SHARED __local
#define SHARED_POINTER __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_GLOBAL_MEM_FENCE)
#define FULL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define THREAD get_local_id
#define BLOCK get_group_id
#define THREADS get_local_size
#define BLOCKS get_num_groups
#define GLOBAL_ID get_global_id
#define GLOBAL_SIZE get_global_size
#define ATOMIC_ADD atomic_add
