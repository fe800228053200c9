// A helper counts letters in a table, and takes the character after 'z' for one.
#define LETTERS 26

void count_letter(__local int* table, int character)
{
#if FAULTY
    if (character >= 'a' && character <= 'a' + LETTERS) {
#else
    if (character >= 'a' && character < 'a' + LETTERS) {
#endif
        atomic_add(&table[character - 'a'], 1);  // fault: out_of_bounds
    }
}

__kernel void letter_counts(__global const uchar* text, __global int* counts)
{
    __local int table[LETTERS];
    const int t = get_local_id(0);
    if (t < LETTERS) {
        table[t] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    count_letter(table, text[get_global_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < LETTERS) {
        atomic_add(&counts[t], table[t]);
    }
}
