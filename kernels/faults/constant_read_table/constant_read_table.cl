// Months count from 1, but the table from 0.
__constant int DAYS[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

__kernel void month_lengths(__global const int* months, __global int* days, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
#if FAULTY
        days[i] = DAYS[months[i]];  // fault: out_of_bounds
#else
        days[i] = DAYS[months[i] - 1];
#endif
    }
}
