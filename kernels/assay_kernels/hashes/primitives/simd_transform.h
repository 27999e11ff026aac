// SIMD's expansion of a block: its bytes are the coefficients of a polynomial, which is evaluated
// modulo 257 at each of the 256 powers of 41.
//
// The numbers are floats, since every device multiplies and adds those fastest. They stay whole
// and below 2^21, so the arithmetic is exact.
#pragma once

#include "chain/step.h"
#include "primitives/unrolling.h"

#ifdef __OPENCL_VERSION__
typedef float Floats;
#define AS_FLOATS as_float
#define AS_BITS as_uint
#else
typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
#define AS_FLOATS(x) (Floats)(x)
#define AS_BITS(x) (w32)(x)
#endif

// A sum with this number is rounded to a whole one, whose low bits are the low bits of the float.
#define ROUNDER 12582912.0f
#define ROUNDER_BITS 0x4b400000

// 41 to each power, from -128 to 128. Its 16th power is 2.
TABLE float SIMD_POWERS[256] = {
    1, 41, -118, 45, 46, 87, -31, 14, 60, -110, 116, -127, -67, 80, -61, 69,
    2, 82, 21, 90, 92, -83, -62, 28, 120, 37, -25, 3, 123, -97, -122, -119,
    4, -93, 42, -77, -73, 91, -124, 56, -17, 74, -50, 6, -11, 63, 13, 19,
    8, 71, 84, 103, 111, -75, 9, 112, -34, -109, -100, 12, -22, 126, 26, 38,
    16, -115, -89, -51, -35, 107, 18, -33, -68, 39, 57, 24, -44, -5, 52, 76,
    32, 27, 79, -102, -70, -43, 36, -66, 121, 78, 114, 48, -88, -10, 104, -105,
    64, 54, -99, 53, 117, -86, 72, 125, -15, -101, -29, 96, 81, -20, -49, 47,
    128, 108, 59, 106, -23, 85, -113, -7, -30, 55, -58, -65, -95, -40, -98, 94,
    -1, -41, 118, -45, -46, -87, 31, -14, -60, 110, -116, 127, 67, -80, 61, -69,
    -2, -82, -21, -90, -92, 83, 62, -28, -120, -37, 25, -3, -123, 97, 122, 119,
    -4, 93, -42, 77, 73, -91, 124, -56, 17, -74, 50, -6, 11, -63, -13, -19,
    -8, -71, -84, -103, -111, 75, -9, -112, 34, 109, 100, -12, 22, -126, -26, -38,
    -16, 115, 89, 51, 35, -107, -18, 33, 68, -39, -57, -24, 44, 5, -52, -76,
    -32, -27, -79, 102, 70, 43, -36, 66, -121, -78, -114, -48, 88, 10, -104, 105,
    -64, -54, 99, -53, -117, 86, -72, -125, 15, 101, 29, -96, -81, 20, 49, -47,
    -128, -108, -59, -106, 23, -85, 113, 7, 30, -55, 58, 65, 95, 40, 98, -94,
};

#define SIMD_POWER(exponent) SIMD_POWERS[(exponent) & 255]

// The same number modulo 257, from -128 to 128.
INLINE Floats simd_reduced(Floats x) {
    return x - 257.0f * ((x * (1.0f / 257) + ROUNDER) - ROUNDER);
}

// A Fourier transform of 16 reduced numbers, which are given in bit-reversed order.
INLINE void simd_fourier(Floats y[16]) {
    UNROLL for (int level = 0; level < 4; level++) {
        const int span = 1 << level;
        UNROLL for (int i = 0; i < 16; i++) {
            if (i & span) continue;
            const float twiddle = 1 << i % span * 8 / span;
            // Only these two products could grow too large.
            const Floats odd = span == 8 && i % 4 == 3 ? simd_reduced(y[i + span]) : y[i + span];
            y[i + span] = y[i] - twiddle * odd;
            y[i] += twiddle * odd;
        }
    }
}

// The values at the powers `first`, `first` + 16 and so on, each times 185 in a word's low half.
// The polynomial has a term x^255 besides the message's `size` bytes.
INLINE void simd_evaluate(w32 values[16], const Floats bytes[], int size, int first) {
    Floats y[16];
    UNROLL for (int j = 0; j < 16; j++) {
        Floats sum = bytes[j] * SIMD_POWER(first * j);
        if (j == 15) sum += SIMD_POWER(first * 255);
        UNROLL for (int at = j + 16; at < 64; at += 16) sum += bytes[at] * SIMD_POWER(first * at);
        if (size > 64) sum += bytes[j + 64] * SIMD_POWER(first * (j + 64));
        y[(j & 1) << 3 | (j & 2) << 1 | (j & 4) >> 1 | j >> 3] = simd_reduced(sum);
    }
    simd_fourier(y);
    UNROLL for (int i = 0; i < 16; i++) values[i] = AS_BITS(simd_reduced(y[i]) * 185.0f + ROUNDER);
}

INLINE w32 simd_pair(w32 low, w32 high) {
#ifdef NVIDIA
    __asm__("prmt.b32 %0, %0, %1, 0x5410;" : "+r"(low) : "r"(high));
    return low;
#else
    return (low & 0xffff) | high << 16;
#endif
}

// Each word of `pairs` gets the values at two neighbouring powers.
INLINE void simd_expand(w32 pairs[128], const w32 x[], int size) {
    Floats bytes[MAX_MESSAGE_SIZE];
    UNROLL_ON_GPU for (int i = 0; i < MESSAGE_UNITS(4); i++) {
        const w32 word = padded32(x, size, i, 0);
        UNROLL for (int at = 0; at < 4; at++)
            bytes[4 * i + at] = AS_FLOATS((word >> 8 * at & 0xff) | ROUNDER_BITS) - ROUNDER;
    }
    UNROLL_ON_GPU for (int pair = 0; pair < 8; pair++) {
        w32 low[16], high[16];
        simd_evaluate(low, bytes, size, 2 * pair);
        simd_evaluate(high, bytes, size, 2 * pair + 1);
        UNROLL for (int i = 0; i < 16; i++) pairs[pair + 8 * i] = simd_pair(low[i], high[i]);
    }
}
