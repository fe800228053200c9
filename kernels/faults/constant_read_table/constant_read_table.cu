// Months count from 1, but the table from 0.
__constant__ int DAYS[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

extern "C" __global__ void month_lengths(const int* months, int* days, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
#if FAULTY
        days[i] = DAYS[months[i]];  // fault: out_of_bounds
#else
        days[i] = DAYS[months[i] - 1];
#endif
    }
}
