// A counter is incremented without an atomic.
__kernel void count_inside(__global const float2* points, __global int* inside, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        const float2 p = points[i];
        if (p.x * p.x + p.y * p.y < 1.0f) {
#if FAULTY
            *inside += 1;  // fault: race
#else
            atomic_add(inside, 1);
#endif
        }
    }
}
