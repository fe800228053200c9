// Looking for a missing key in a full hash table goes round for ever.
#define EMPTY -1

extern "C" __global__ void look_up(const int* table, const int* keys, int* slots, int size)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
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
