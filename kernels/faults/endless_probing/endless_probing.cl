// Looking for a missing key in a full hash table goes round for ever.
#define EMPTY -1

__kernel void look_up(__global const int* table, __global const int* keys, __global int* slots, int size)
{
    const int i = get_global_id(0);
    const int key = keys[i];
    int slot = key % size;
#if FAULTY
    while (table[slot] != key && table[slot] != EMPTY) {  // fault: timeout
#else
    for (int tried = 0; tried < size && table[slot] != key && table[slot] != EMPTY; ++tried) {
#endif
        slot = (slot + 1) % size;
    }
    slots[i] = table[slot] == key ? slot : EMPTY;
}
