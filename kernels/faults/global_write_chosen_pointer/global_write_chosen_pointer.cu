// The index suits the longer of two arrays, but the pointer may be to the shorter.
extern "C" __global__ void split_at(const float* x, float* head, float* tail, int cut, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float* part = i < cut ? head : tail;
#if FAULTY
        part[i] = x[i];  // fault: out_of_bounds
#else
        part[i < cut ? i : i - cut] = x[i];
#endif
    }
}
