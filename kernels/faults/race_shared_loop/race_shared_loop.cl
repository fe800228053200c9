// The next tile is stored while slower threads still read the current one.
#define BLOCK 64

__kernel void rank(__global const float* x, __global int* ranks, int n)
{
    __local float tile[BLOCK];
    const int t = get_local_id(0);
    const int i = get_global_id(0);
    const float own = x[i];
    int smaller = 0;
    for (int start = 0; start < n; start += BLOCK) {
        tile[t] = x[start + t];  // fault: race
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < BLOCK; ++j) {
            smaller += tile[j] < own;  // fault: race
        }
#if !FAULTY
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    ranks[i] = smaller;
}
