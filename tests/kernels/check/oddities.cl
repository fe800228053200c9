// Correct code in forms that are easy to edit wrongly.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef float4 __attribute__((aligned(4))) loose_float4;
#pragma pack(push, 1)
typedef struct { uchar tag; int word; short halves[2]; } Tight;
#pragma pack(pop)
typedef struct { const int fixed; float3 place; } Body;
typedef struct Link { __global struct Link *next; int weight; } Link;
typedef union { float number; uint bits; uchar bytes[4]; } Pun;
typedef struct { int taps[3]; } Filter;
typedef __global int *Row;

__constant int primes[] = {2, 3, 5, 7}, squares[2] = {1, 4};
__constant int *__constant tables[2] = {primes, squares};
__constant Filter filters[2] = {{{1, 2, 3}}, {{4, 5, 6}}};

int least(Filter filter) { return min(filter.taps[0], filter.taps[2]); }
int count(int *calls) { return ++*calls; }
int length_of(__constant char *text) { int n = 0; while (*text++) n++; return n; }
Filter scaled(Filter filter, int by) { for (int i = 3; i--;) filter.taps[i] *= by; return filter; }
#ifdef __NV_CL_C_VERSION
#define UNNAMED unused
#else
#define UNNAMED
#endif
int4 splats(__global int *values, int UNNAMED) { return (int4)(values[1]); }
void nothing(void) {}
void store(__global void *where, int what) { *(__global int *)where = what; return nothing(); }
__kernel void other(__global int *out) { out[0] += 5; }

__kernel void k(__global int *out, __global float *f, __global Tight *tight, __global Link *links, __global Body *bodies)
{
#pragma OPENCL FP_CONTRACT ON
    enum { SIZE = 4 };
    int later(__global int *), seven(void);
    __attribute__((aligned(8))) uchar bytes[SIZE * 4] = {1, 2, 3}, *cursor = bytes;
    char text[] = "text";
    __constant int nearby[2] = {8, 9};
    __local bool flags[2];
    int calls = 0, n = 0, grid[2][3] = {[1] = {4, 5, 6}}, (*row)[3] = grid;
    __typeof__(count(&calls) + out[99]) one = get_local_size(0);

    out[n++] = ((uint4 *)bytes)->x + *cursor++ + cursor[0] + text[one] + nearby[one] + length_of("four");
    out[n++] = tables[one][one] + filters[one].taps[one] + least(scaled(filters[0], 3)) + (*++row)[2] + **grid;
    out[count(&calls) + 20] = count(&calls);
    out[count(&calls) + 20] += count(&calls);
    out[n++] = calls > 100 && count(&calls), out[n++] = calls ?: count(&calls);
    f[0] += f[3] * f[7] / 3, f[1] = f[2] = f[5] * 0.1f + f[6];
    f[8] = (*(__global loose_float4 *)(f + one)).w + (float4)(f[1], (float2)f[2], 1).z;
    tight[one].word = 7, tight[one].halves[one] = tight[one].word << 2, tight[0] = tight[1];
    links[0].next = links + 1, links[1].next = 0, links[1].weight = 6;
    for (__global Link *link = links; link; link = link->next) out[n++] = link->weight;
    links[0].next = NULL;
    Body body = bodies[one];
    bodies[0].place.yz = body.place.zx + body.fixed + 1;
    Pun pun = {f[3]};
    pun.bytes[one] ^= 1, flags[one] = pun.bits & 256, flags[0] = !flags[one];
    out[n++] = pun.bits + flags[0];
    Row rows[2] = {out, out + 8}, end = rows[one] + 24;
    int4 lanes = (int4)(0, 1, 2, 3);
    lanes[one]++, lanes.hi.x += lanes[2 * one];
    out[n++] = end[-10] + (end - out) + lanes.y + lanes.z + ((size_t)end & 3);
    int4 splat = (int4)(one), again = (int4)((out[0]));
    splat += (int4)(2), again = max((int4)(0), again) + (int4)(splat) + ((int4)(out[1])).w;
    *(__global int4 *)(out + 28) = one ? again + splats(out, 0) : (int4)(0);
    vstore2((float2)(f[4]), 3, f);
    float whole, fraction = fract(f[9] / 4, &whole);
    double wide = f[one];
    out[n++] = 100 * fraction + whole + wide;
    store(out + n++, later(out) + seven());
    other(out + n++);
    switch (calls % 3) {
        case 0: out[n++] = 1;
        case 1: do out[n++] = 2; while (--calls > 2);
        case 2:;
    }
    _Pragma("unroll") for (int i = 0; i < 2; i++) if (i) out[n++] = i; else continue;
    __attribute__((opencl_unroll_hint(2))) while (n < 19) out[n] = n, n++;
}

int later(__global int *values) { return values[1]; }
int seven(void) { return 7; }
