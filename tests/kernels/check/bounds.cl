// Every way to reach memory. With OVER 0 each marked access is to the last bytes that it may touch, and with 1 past them.
typedef struct { int count; float values[3]; float4 lanes; } Record;
typedef struct { __global int *data; __local int *tile; int *own; } Handles;
typedef struct __attribute__((packed)) { uchar tag; int word; } Packed;
typedef struct { int tag; union { int whole; struct { short low, high; }; }; } Unnamed;
typedef enum { FIRST, SECOND } Choice;

__constant int table[4] = {1, 2, 3, 4};
__constant int other_table[2][2] = {{5, 6}, {7, 8}};

int element(const __global int values[], int index);
inline __global int *choose(int first, __global int *a, __global int *b) { return first ? a : b; }
static int twice_removed(__global const int *values, int index) { return element(values + 1, index - 1); }
int element(const __global int values[], int index) {
    return values[index];  // fault: out_of_bounds
}
__attribute__((overloadable)) int last(__local int *values, int n) {
    return values[n - 1];  // fault: out_of_bounds
}
__attribute__((overloadable)) int last(int rows[][2], int n) {
    return rows[n - 1][1];  // fault: out_of_bounds
}
void swap(__global int **first, __global int **second) {
    __global int *kept = *first;
    *first = *second;
    *second = kept;
}
void set_second(int *pair, int over) {
    pair[over] = 9;  // fault: out_of_bounds
}
int through(const Handles *handles, int n) {
    return handles->data[n];  // fault: out_of_bounds
}
Record make_record(void) { Record made = {3, {1, 2, 3}}; return made; }

__kernel void k(__global int *a, __global int *b, __global int *view, __global float *f, __global Record *records,
                __global int *nothing, __constant int *fixed, __local int *dynamic, __global int *out, int over)
{
    __local int tile[4], beside[4];
    __local int single;
    const int end = 15 + over;
    int own[2][2] = {{1, 2}, {3, a[1]}}, n = 0, lone = 1;
    for (int i = 0; i < 4; i++) tile[i] = beside[i] = dynamic[i] = single = i;

    out[n++] = a[end];  // fault: out_of_bounds
    out[n++] = *(a - over);  // fault: out_of_bounds
    out[n++] = end[b];  // fault: out_of_bounds
    out[n++] = as_int(f[end]);  // fault: out_of_bounds
    out[n++] = view[-8 - over];  // fault: out_of_bounds
    out[n++] = fixed[end];  // fault: out_of_bounds
    out[n++] = table[3 + over];  // fault: out_of_bounds
    out[n++] = other_table[1][1 + over];  // fault: out_of_bounds
    out[n++] = dynamic[3 + over];  // fault: out_of_bounds
    out[n++] = (&single)[over];  // fault: out_of_bounds
    out[n++] = own[1 + over][0];  // fault: out_of_bounds
    out[n++] = own[1][-over];  // fault: out_of_bounds
    out[n++] = ((__global int (*)[2][2])b)[0][over][1 + over];  // fault: out_of_bounds
    out[n++] = over ? *nothing : 0;  // fault: out_of_bounds
    out[n++] = nothing && nothing[0] || !nothing || a[100] + sizeof a[200] + sizeof(element(a, 300));
    out[n++] = twice_removed(b, end) + last(tile, 4 + over) + last(own, 2 + over);
    out[n++] = choose(over, a, b)[end];  // fault: out_of_bounds
    out[n++] = (over > 5 ? 0 : over ? beside : tile)[3 + over];  // fault: out_of_bounds
    set_second(&lone, over);
    lone += 100 / b[end] == 6;  // fault: out_of_bounds
    out[n++] = own[0][3] + (&own[1][0])[-1] + *(&own[1][2] - 1);

    __global int *walker = NULL, *const start = a;
    walker = start + 14 + over;
    out[n++] = *walker++;
    out[n++] = *walker;  // fault: out_of_bounds
    walker = b + (walker[-4] & 1) * 0;
    walker += 100, walker -= 85;
    out[n++] = walker[over]++;  // fault: out_of_bounds
    out[n++] = (walker = a)[end] += 2;  // fault: out_of_bounds
    out[n++] = ((__global uchar *)a)[63 + over];  // fault: out_of_bounds
    out[n++] = *(__global int *)(((size_t)b + 4 * end) & ~(size_t)3);  // fault: out_of_bounds
    out[n++] = *(__global int *)((__global char *)a + 4 + over);  // fault: misaligned
    out[n++] = ({ __global int *inner = b + 1; inner[end - 1]; });  // fault: out_of_bounds

    Handles handles = {a, .tile = tile, own[0]};
    __global int *several[2] = {a, b}, *left = a, *right = b;
    swap(&left, &right);
    out[n++] = through(&handles, end);
    out[n++] = handles.tile[3 + over];  // fault: out_of_bounds
    out[n++] = handles.own[3 + over];  // fault: out_of_bounds
    out[n++] = several[1][end];  // fault: out_of_bounds
    out[n++] = left[end];  // fault: out_of_bounds
    handles.data += 16;
    out[n++] = handles.data[over - 1];  // fault: out_of_bounds
    handles.tile = beside - 1;
    out[n++] = handles.tile[1] + *several[0]++;
    size_t number = (size_t)b;
    out[n++] = ((__global int *)number)[over ? 1 << 28 : 15];  // fault: out_of_bounds

    records[1 + over] = make_record();  // fault: out_of_bounds
    records[0] = records[1 + over];  // fault: out_of_bounds
    records[1].values[2 + 5 * over] = make_record().count;  // fault: out_of_bounds
    (records + 1 + over)->lanes.zw = (float2)(1, 2);  // fault: out_of_bounds
    (*(records + 1)).lanes.hi.y += (records + over * 2)->values[1];  // fault: out_of_bounds
    ((__global float4 *)f)[3 + over].s0 = 4;  // fault: out_of_bounds
    out[n++] = ((__global int4 *)a)[3][3 + over];  // fault: out_of_bounds
    out[n++] = ((__global Packed *)a)[11 + over].word;  // fault: out_of_bounds
    out[n++] = ((__global Unnamed *)b)[7 + over].high;  // fault: out_of_bounds
    out[n++] = ((__global Choice *)b)[end] == SECOND;  // fault: out_of_bounds
    out[n++] = (*(__global int4 *)(a + 4 + over)).y;  // fault: misaligned

    out[n++] = vload3(4, a + 1 + over).z;  // fault: out_of_bounds
    vstore4((int4)(1, a[2], 3, 4), 0, tile + over);  // fault: out_of_bounds
    vstore_half2_rte((float2)(1, 2), end, (__global half *)f);  // fault: out_of_bounds
    out[n++] = vload_half(31 + over, (__global half *)f);  // fault: out_of_bounds
    out[n++] = vloada_half4(0, (__global half *)f + 2 * over).x > 1;  // fault: misaligned
    out[n++] = atomic_add(b + end, 2);  // fault: out_of_bounds
    atomic_cmpxchg(&beside[3 + over], 3, 5);  // fault: out_of_bounds
    out[n++] = atomic_xchg(f + end, 2.0f) > 0;  // fault: out_of_bounds
    out[n++] = 8 * frexp(12.0f, a + end);  // fault: out_of_bounds
    event_t copied = async_work_group_copy(tile, b + 12 + over, 4, 0);  // fault: out_of_bounds
    wait_group_events(1, &copied);
    copied = async_work_group_strided_copy(a + 3 + over, tile, 4, 4, 0);  // fault: out_of_bounds
    wait_group_events(1, &copied);
    switch (a[end] & 1) {  // fault: out_of_bounds
        case sizeof(a[100]) - 3: n++;
        default: out[n++] = lone + tile[2] + beside[3];
    }
    out[n] = n;
}
