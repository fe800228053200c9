// Streaming kernels over whole 16-byte words. The launch covers the arrays exactly.

// Folds WORDS_PER_THREAD words into one number, so that the loads count and the stores hardly do.
__kernel void stream_read(__global const uint4 *restrict in, __global uint *restrict folded) {
    size_t first = get_group_id(0) * get_local_size(0) * WORDS_PER_THREAD + get_local_id(0);
    uint x = 0;
#pragma unroll
    for (int k = 0; k < WORDS_PER_THREAD; k++) {
        uint4 v = in[first + k * get_local_size(0)];
        x ^= v.x ^ v.y ^ v.z ^ v.w;
    }
    folded[get_global_id(0)] = x;
}

// Every word differs, so that memory compression gains nothing.
__kernel void stream_write(__global uint4 *out) {
    size_t i = get_global_id(0);
    out[i] = (4 * (uint)i + (uint4)(0, 1, 2, 3)) * 2654435761u;
}

__kernel void stream_copy(__global const uint4 *restrict in, __global uint4 *restrict out) {
    size_t i = get_global_id(0);
    out[i] = in[i];
}
