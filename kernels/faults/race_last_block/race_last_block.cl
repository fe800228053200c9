// The last block adds up the others' sums, which no fence has published.
#define BLOCK 64

__kernel void sum_in_one_launch(
    __global const int* x, volatile __global int* partial, __global uint* tickets, __global int* total)
{
    __local int tile[BLOCK];
    __local int is_last;
    const int t = get_local_id(0);
    tile[t] = x[get_global_id(0)];
    for (int step = BLOCK / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step) {
            tile[t] += tile[t + step];
        }
    }
    if (t == 0) {
        partial[get_group_id(0)] = tile[0];  // fault: race
#if !FAULTY
        mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
        is_last = atomic_add(tickets, 1) == get_num_groups(0) - 1;
#if !FAULTY
        mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last && t < get_num_groups(0)) {
        atomic_add(total, partial[t]);  // fault: race
    }
}
