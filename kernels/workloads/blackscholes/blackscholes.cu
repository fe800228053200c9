// Black-Scholes prices of European calls and puts.
#define SQRT_HALF 0.70710678f

__device__ inline float normal_cdf(float x)
{
    return 0.5f * erfcf(-x * SQRT_HALF);
}

extern "C" __global__ void blackscholes(const float* __restrict__ spot, const float* __restrict__ strike,
                                        const float* __restrict__ years, float* __restrict__ call,
                                        float* __restrict__ put, float rate, float volatility, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        const float s = spot[i];
        const float k = strike[i];
        const float t = years[i];
        const float deviation = volatility * sqrtf(t);
        const float d1 = (logf(s / k) + (rate + 0.5f * volatility * volatility) * t) / deviation;
        const float d2 = d1 - deviation;
        const float discounted = k * expf(-rate * t);
        const float price = s * normal_cdf(d1) - discounted * normal_cdf(d2);
        call[i] = price;
        put[i] = price - s + discounted;  // Put-call parity.
    }
}
