// A helper counts letters in a table, and takes the character after 'z' for one.
#define LETTERS 26

__device__ void count_letter(int* table, int character)
{
#if FAULTY
    if (character >= 'a' && character <= 'a' + LETTERS) {
#else
    if (character >= 'a' && character < 'a' + LETTERS) {
#endif
        atomicAdd(&table[character - 'a'], 1);  // fault: out_of_bounds
    }
}

extern "C" __global__ void letter_counts(const unsigned char* text, int* counts)
{
    __shared__ int table[LETTERS];
    const int t = threadIdx.x;
    if (t < LETTERS) {
        table[t] = 0;
    }
    __syncthreads();
    count_letter(table, text[blockIdx.x * blockDim.x + threadIdx.x]);
    __syncthreads();
    if (t < LETTERS) {
        atomicAdd(&counts[t], table[t]);
    }
}
