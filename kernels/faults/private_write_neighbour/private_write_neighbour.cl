// The upper digits are noted behind the lower ones, in the private array next to them.
#define HALF 5

__kernel void last_positions(__global const int* digits, __global int* distances, int length)
{
    const int row = get_global_id(0);
    int lower[HALF] = {0};
    int upper[HALF] = {0};
    for (int j = 0; j < length; ++j) {
        const int digit = digits[row * length + j];
        if (digit < HALF) {
            lower[digit] = j;
        } else {
#if FAULTY
            lower[digit] = j;  // fault: out_of_bounds
#else
            upper[digit - HALF] = j;
#endif
        }
    }
    const int first = digits[row * length] % HALF;
    upper[first] = length;
    distances[row] = upper[row % HALF] - lower[first];
}
