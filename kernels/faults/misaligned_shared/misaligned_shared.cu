// Four bytes of a staged text are read as one word, from any position.
#define BLOCK 64

extern "C" __global__ void hash_windows(const unsigned char* text, unsigned int* hashes)
{
    __shared__ __align__(4) unsigned char window[BLOCK + 4];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    window[t] = text[i];
    if (t < 4) {
        window[BLOCK + t] = text[i + BLOCK];
    }
    __syncthreads();
#if FAULTY
    const unsigned int word = *reinterpret_cast<unsigned int*>(window + t);  // fault: misaligned
#else
    const unsigned int word = window[t] | window[t + 1] << 8 | window[t + 2] << 16 | window[t + 3] << 24;
#endif
    hashes[i] = word * 2654435761u >> 20;
}
