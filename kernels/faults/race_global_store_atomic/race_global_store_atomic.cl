// One thread clears the total while other blocks already add to it.
__kernel void total(__global const int* x, __global int* sum, int n)
{
    const int i = get_global_id(0);
#if FAULTY
    if (i == 0) {
        *sum = 0;  // fault: race
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    if (i < n) {
        atomic_add(sum, x[i]);  // fault: race
    }
}
