// Wide additions, shifts and rotations on NVIDIA's multiplier, beside `add32` of common/words.h.
//
// Each takes the multiplier longer than it would take the usual pipe, so the best split may move
// only some. Every use has a `level` from 1 to 8, or PLAIN, and a form moves those whose level is
// at most the value of the operation's macro.
#pragma once

#include "common/words.h"

#if defined(NVIDIA) && WIDTH == 1
#define HAS_MULTIPLIER 1

// The compiler would turn a product with a power of two that it could see back into a shift.
INLINE u32 hidden_power(int bits) {
    u32 one;
    __asm__("mov.u32 %0, %%nctaid.z;" : "=r"(one));
    return one << bits;
}

INLINE u32 multiply_add(u32 a, u32 b, u32 c) {
    __asm__("mad.lo.u32 %0, %1, %2, %3;" : "=r"(c) : "r"(a), "r"(b), "r"(c));
    return c;
}

INLINE u32 multiply_high(u32 a, u32 b) {
    __asm__("mul.hi.u32 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    return a;
}

// The assembler joins this pair into one instruction, whereas it splits `mad.wide` into three.
INLINE uint2 multiply_add_wide(u32 a, u32 b, uint2 c) {
    u32 low, high;
    __asm__("{ .reg .u32 low;"
            "  mad.lo.cc.u32 low, %2, %3, %4;"
            "  madc.hi.u32 %1, %2, %3, %5;"
            "  mov.u32 %0, low; }"
            : "=r"(low), "=r"(high)
            : "r"(a), "r"(b), "r"(c.x), "r"(c.y));
    return (uint2)(low, high);
}
#endif

INLINE w64 add64(w64 a, w64 b, int level) {
#if HAS_MULTIPLIER && MULTIPLY_WIDE
    if (level <= MULTIPLY_WIDE) {
        const uint2 sum = multiply_add_wide(as_uint2(a).x, hidden_power(0), as_uint2(b));
        return as_ulong((uint2)(sum.x, multiply_add(as_uint2(a).y, hidden_power(0), sum.y)));
    }
#endif
    return a + b;
}

INLINE w32 shift_right32(w32 x, int bits, int level) {
#if HAS_MULTIPLIER && MULTIPLY_SHIFT
    if (level <= MULTIPLY_SHIFT) return multiply_high(x, hidden_power(32 - bits));
#endif
    return x >> bits;
}

// A rotation by 16 bits. A dot product, which runs on the multiplier too, picks out the upper half.
INLINE w32 swap_halves32(w32 x, int level) {
#if HAS_MULTIPLIER && MULTIPLY_ROTATE
    if (level <= MULTIPLY_ROTATE) {
        u32 upper;
        __asm__("dp2a.lo.u32.u32 %0, %1, 0x0100, 0;" : "=r"(upper) : "r"(x));
        return multiply_add(x, hidden_power(16), upper);
    }
#endif
    return rotr32(x, 16);
}

// Each half is multiplied out to 64 bits. The upper half's product wraps round to the bottom.
INLINE w64 rotate_left64(w64 x, int bits, int level) {
#if HAS_MULTIPLIER && MULTIPLY_ROTATE
    if (level <= MULTIPLY_ROTATE && bits != 32) {
        const uint2 halves = bits < 32 ? as_uint2(x) : as_uint2(x).yx;
        const u32 power = hidden_power(bits % 32);
        const uint2 wrapped = (uint2)(multiply_high(halves.y, power), halves.y << bits % 32);
        return as_ulong(multiply_add_wide(halves.x, power, wrapped));
    }
#endif
    return rotl64(x, bits);
}
