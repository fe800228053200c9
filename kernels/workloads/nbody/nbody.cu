// Gravitational accelerations by direct summation. A body is (x, y, z, mass).
// Bodies pass through shared memory a tile at a time: it must hold one float4 per thread.
extern "C" __global__ void nbody(const float4* __restrict__ bodies, float4* __restrict__ accelerations, int n,
                                 float gravity, float softening_squared)
{
    extern __shared__ float4 tile[];
    const int tid = threadIdx.x;
    const int tile_size = blockDim.x;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float4 massless = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    const float4 self = i < n ? bodies[i] : massless;

    float ax = 0.0f, ay = 0.0f, az = 0.0f;
    for (int first = 0; first < n; first += tile_size) {
        tile[tid] = first + tid < n ? bodies[first + tid] : massless;
        __syncthreads();

        // Softening makes a body's pull on itself zero, so it needs no branch.
#pragma unroll 8
        for (int j = 0; j < tile_size; ++j) {
            const float4 other = tile[j];
            const float dx = other.x - self.x;
            const float dy = other.y - self.y;
            const float dz = other.z - self.z;
            const float inverse = rsqrtf(softening_squared + dx * dx + dy * dy + dz * dz);
            const float pull = other.w * inverse * inverse * inverse;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        __syncthreads();
    }
    if (i < n) {
        accelerations[i] = make_float4(gravity * ax, gravity * ay, gravity * az, 0.0f);
    }
}
