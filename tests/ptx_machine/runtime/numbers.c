// The arithmetic that takes more than an expression.
#include <fenv.h>
#include <math.h>

#include "machine.h"

u32 from_f32(float value) { return isnan(value) ? 0x7fffffff : ((union { float f; u32 u; }){value}).u; }

u64 from_f64(double value) { return ((union { double f; u64 u; }){value}).u; }

double widen(u16 bits, int exponent_bits, int fraction_bits) {
    int top = (1 << exponent_bits) - 1, exponent = bits >> fraction_bits & top, one = 1 << fraction_bits;
    int fraction = bits & (one - 1);
    double size = ldexp(exponent ? one + fraction : 2 * fraction, exponent - top / 2 - fraction_bits);
    if (exponent == top) size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

// In the current rounding mode.
u16 narrow(double value, int exponent_bits, int fraction_bits) {
    if (isnan(value)) return 0x7fff;
    int top = (1 << exponent_bits) - 1, sign = signbit(value) ? 0x8000 : 0, infinity = top << fraction_bits;
    if (isinf(value)) return sign | infinity;
    int lowest = 1 - top / 2, exponent = fabs(value) < ldexp(1, lowest) ? lowest : ilogb(value);
    int bits = ((exponent - lowest) << fraction_bits) + (int)fabs(rint(ldexp(value, fraction_bits - exponent)));
    int rounds_in = fegetround() == FE_TOWARDZERO || fegetround() == (sign ? FE_UPWARD : FE_DOWNWARD);
    return sign | (bits < infinity ? bits : infinity - rounds_in);
}

void set_rounding(int mode) { fesetround((int[]){FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD}[mode]); }

double saturate(double value) { return value > 1 ? 1 : value > 0 ? value : 0; }

double extreme(double a, double b, int is_max, int keeps_nan) {
    if (isnan(a) || isnan(b)) return keeps_nan ? NAN : isnan(a) ? b : a;
    return (a == b ? !signbit(a) : a > b) == is_max ? a : b;
}

s128 clamp(s128 value, int bits, int is_signed) {
    s128 most = ((s128)1 << (bits - is_signed)) - 1, least = is_signed ? -most - 1 : 0;
    return value > most ? most : value < least ? least : value;
}

s128 to_integer(double value, int bits, int is_signed, int nan_is_zero) {
    if (isnan(value)) return nan_is_zero ? 0 : (s128)1 << (bits - 1);
    return clamp(fmax(fmin(value, 0x1p100), -0x1p100), bits, is_signed);
}

u64 reverse_bits(u64 value, int bits) {
    u64 result = 0;
    for (int i = 0; i < bits; i++) result = result << 1 | (value >> i & 1);
    return result;
}

u32 find_bit(u64 value, int bits, int gives_shift) {
    if (!value) return ~0u;
    int position = 63 - __builtin_clzll(value);
    return gives_shift ? bits - 1 - position : position;
}

u32 find_nth_bit(u32 mask, u32 base, s32 offset) {
    if (!offset) return base < 32 && mask >> base & 1 ? base : ~0u;
    for (int direction = offset > 0 ? 1 : -1; base < 32; base += direction)
        if (mask >> base & 1 && !(offset -= direction)) return base;
    return ~0u;
}

u64 extract_field(u64 value, u32 start, u32 length, int bits, int is_signed) {
    start &= 255, length &= 255;
    u32 last = start + length - 1 < (u32)bits ? start + length - 1 : bits - 1u;
    u64 sign = is_signed && length ? value >> last & 1 : 0, result = 0;
    for (u32 i = 0; i < (u32)bits; i++)
        result |= (i < length && start + i <= last ? value >> (start + i) & 1 : sign) << i;
    return result;
}

u64 insert_field(u64 field, u64 value, u32 start, u32 length, int bits) {
    start &= 255, length &= 255;
    if (start >= (u32)bits) return value;
    u64 mask = (length < 64 ? (1ull << length) - 1 : ~0ull) << start;
    return (value & ~mask) | (field << start & mask);
}

u32 permute(u32 a, u32 b, u32 picks) {
    u32 result = 0;
    for (int i = 0; i < 4; i++, picks >>= 4) {
        s8 byte = ((u64)b << 32 | a) >> 8 * (picks & 7);
        result |= (u32)(u8)(picks & 8 ? byte >> 7 : byte) << 8 * i;
    }
    return result;
}

u32 look_up_bits(u32 a, u32 b, u32 c, u32 table) {
    u32 result = 0;
    for (int row = 0; row < 8; row++)
        if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}
