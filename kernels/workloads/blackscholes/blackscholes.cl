// Black-Scholes prices of European calls and puts.
static inline float normal_cdf(float x)
{
    return 0.5f * erfc(-x * M_SQRT1_2_F);
}

__kernel void blackscholes(__global const float* restrict spot, __global const float* restrict strike,
                           __global const float* restrict years, __global float* restrict call,
                           __global float* restrict put, float rate, float volatility, int n)
{
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        const float s = spot[i];
        const float k = strike[i];
        const float t = years[i];
        const float deviation = volatility * sqrt(t);
        const float d1 = (log(s / k) + (rate + 0.5f * volatility * volatility) * t) / deviation;
        const float d2 = d1 - deviation;
        const float discounted = k * exp(-rate * t);
        const float price = s * normal_cdf(d1) - discounted * normal_cdf(d2);
        call[i] = price;
        put[i] = price - s + discounted;  // Put-call parity.
    }
}
