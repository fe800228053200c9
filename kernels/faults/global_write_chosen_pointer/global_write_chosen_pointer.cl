// The index suits the longer of two arrays, but the pointer may be to the shorter.
__kernel void split_at(__global const float* x, __global float* head, __global float* tail, int cut, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        __global float* part = i < cut ? head : tail;
#if FAULTY
        part[i] = x[i];  // fault: out_of_bounds
#else
        part[i < cut ? i : i - cut] = x[i];
#endif
    }
}
