// Rows of five floats are loaded as a float4, which needs 16-byte alignment.
extern "C" __global__ void weighted_sums(const float* records, float* sums, int stride, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        const float* record = records + i * stride;
#if FAULTY
        const float4 v = *reinterpret_cast<const float4*>(record);  // fault: misaligned
#else
        const float4 v = make_float4(record[0], record[1], record[2], record[3]);
#endif
        sums[i] = (v.x + v.y + v.z + v.w) * record[4];
    }
}
