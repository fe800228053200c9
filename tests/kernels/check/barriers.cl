// Correct in every way: each barrier is reached by a whole work-group or by none of it.
#define MEET barrier(CLK_LOCAL_MEM_FENCE)
typedef struct { int2 both; } Pair;

int neighbour(__local int *tile, int value) {
    tile[get_local_id(0)] = value;
    MEET;
    const int result = tile[get_local_id(0) ^ 1];
    MEET;
    if (result & 1) return result;
    return result + 2;
}
__local int *after_meeting(__local int *tile) { MEET; return tile + get_local_id(0); }
Pair both(__local int *tile, Pair pair) { pair.both.y = neighbour(tile, pair.both.x); return pair; }

__kernel void k(__global int *out, int never)
{
    __local int tile[8];
    const int t = get_local_id(0), group = get_group_id(0);
    int first = t * 3, second = neighbour(tile, first), *unused = &first, sum = 0;
    sum += tile[t] + neighbour(tile, second + *unused);
    sum += group && neighbour(tile, sum) > 9;
    sum += group ? neighbour(tile, 1) : t;
    sum += *after_meeting(tile) + ({ int inner = t; MEET; inner + 1; });
    Pair pair = {(int2)(sum, 0)};
    sum += both(tile, pair).both.y;
    if (t < 3) {
        sum += 7;
        if (never) MEET;
    }
    for (int i = 0; i < t; i++) {
        if (never) MEET;
        if (i == 4) break;
        sum += i;
    }
    switch (group) {
        case 0: MEET; sum++;
        case 1: sum *= 2; if (t) break; sum++; break;
        default: MEET;
    }
    int rounds = 0;
again:
    sum += neighbour(tile, sum) & 7;
    if (++rounds < 2) goto again;
    do {
        MEET;
        if (t & 1) continue;
        sum += rounds;
    } while (rounds--);
    if (t == 5) goto done;
    sum++;
done:
    out[get_global_id(0)] = sum;
    if (t > 2) return;
    if (never) MEET;
}
