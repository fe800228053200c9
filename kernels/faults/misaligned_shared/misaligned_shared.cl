// Four bytes of a staged text are read as one word, from any position.
#define BLOCK 64

__kernel void hash_windows(__global const uchar* text, __global uint* hashes)
{
    __local uchar window[BLOCK + 4] __attribute__((aligned(4)));
    const int t = get_local_id(0);
    const int i = get_global_id(0);
    window[t] = text[i];
    if (t < 4) {
        window[BLOCK + t] = text[i + BLOCK];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#if FAULTY
    const uint word = *(__local uint*)(window + t);  // fault: misaligned
#else
    const uint word = window[t] | window[t + 1] << 8 | window[t + 2] << 16 | window[t + 3] << 24;
#endif
    hashes[i] = word * 2654435761u >> 20;
}
