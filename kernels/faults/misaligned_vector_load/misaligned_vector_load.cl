// Rows of five floats are loaded as a float4, which needs 16-byte alignment.
__kernel void weighted_sums(__global const float* records, __global float* sums, int stride, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        __global const float* record = records + i * stride;
#if FAULTY
        const float4 v = *(__global const float4*)record;  // fault: misaligned
#else
        const float4 v = vload4(0, record);
#endif
        sums[i] = (v.x + v.y + v.z + v.w) * record[4];
    }
}
