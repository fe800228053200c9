// A block reverses its part of an array in place, with no barrier between the loads and the stores.
extern "C" __global__ void reverse_in_place(float* x)
{
    const int t = threadIdx.x;
    float* part = x + blockIdx.x * blockDim.x;
    const float mirrored = part[blockDim.x - 1 - t];  // fault: race
#if !FAULTY
    __syncthreads();
#endif
    part[t] = mirrored;  // fault: race
}
