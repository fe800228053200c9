// A counter is incremented without an atomic.
extern "C" __global__ void count_inside(const float2* points, int* inside, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        const float2 p = points[i];
        if (p.x * p.x + p.y * p.y < 1.0f) {
#if FAULTY
            *inside += 1;  // fault: race
#else
            atomicAdd(inside, 1);
#endif
        }
    }
}
