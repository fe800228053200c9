// Gravitational accelerations by direct summation. A body is (x, y, z, mass).
// Bodies pass through local memory a tile at a time: it must hold one float4 per work-item.
__kernel void nbody(__global const float4* restrict bodies, __global float4* restrict accelerations, int n,
                    float gravity, float softening_squared, __local float4* tile)
{
    const int tid = get_local_id(0);
    const int tile_size = get_local_size(0);
    const int i = get_global_id(0);
    const float4 massless = (float4)(0.0f, 0.0f, 0.0f, 0.0f);
    const float4 self = i < n ? bodies[i] : massless;

    float ax = 0.0f, ay = 0.0f, az = 0.0f;
    for (int first = 0; first < n; first += tile_size) {
        tile[tid] = first + tid < n ? bodies[first + tid] : massless;
        barrier(CLK_LOCAL_MEM_FENCE);

        // Softening makes a body's pull on itself zero, so it needs no branch.
#pragma unroll 8
        for (int j = 0; j < tile_size; ++j) {
            const float4 other = tile[j];
            const float dx = other.x - self.x;
            const float dy = other.y - self.y;
            const float dz = other.z - self.z;
            const float inverse = rsqrt(softening_squared + dx * dx + dy * dy + dz * dz);
            const float pull = other.w * inverse * inverse * inverse;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) {
        accelerations[i] = (float4)(gravity * ax, gravity * ay, gravity * az, 0.0f);
    }
}
