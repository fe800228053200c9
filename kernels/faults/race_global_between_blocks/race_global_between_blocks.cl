// A barrier orders one block only, but the last thread reads what the next block writes.
__kernel void square_and_pair(__global const float* x, __global float* squares, __global float* pairs, int n)
{
    const int i = get_global_id(0);
    const int next = (i + 1) % n;
    squares[i] = x[i] * x[i];  // fault: race
    barrier(CLK_GLOBAL_MEM_FENCE);
#if FAULTY
    pairs[i] = squares[i] + squares[next];  // fault: race
#else
    const bool same_block = get_local_id(0) + 1 < get_local_size(0);
    pairs[i] = squares[i] + (same_block ? squares[next] : x[next] * x[next]);
#endif
}
