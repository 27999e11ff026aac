// Whirlpool's S-box as 91 logic gates. Element n of an array holds bit n of many bytes.
//
// The circuits for the 4-bit boxes came from a random search for short ones, and their
// intermediate values mean nothing.
#pragma once

#include "common/words.h"

INLINE void circuit_e(w32 y[4], const w32 x[4]) {
    const w32 a = x[2] ^ x[1], b = x[1] & ~x[0], c = a & x[0], d = x[2] | (a ^ x[0]);
    const w32 e = a ^ d, f = d ^ b, g = x[3] | c;
    y[0] = ~g | b;
    y[1] = e ^ g;
    y[2] = f ^ (x[3] | e);
    y[3] = (x[1] | c) ^ (x[3] | f);
}

INLINE void circuit_e_inverse(w32 y[4], const w32 x[4]) {
    const w32 a = ~x[0], b = x[3] ^ a, c = x[2] & ~b, d = x[3] ^ c, e = x[1] ^ (c | a);
    y[3] = c ^ (a & ~(x[2] & x[1]));
    y[2] = (e & ~b) ^ x[2] ^ y[3];
    y[1] = (d & ~y[2]) ^ e;
    y[0] = d ^ (y[1] | y[2]);
}

INLINE void circuit_r(w32 y[4], const w32 x[4]) {
    const w32 a = ~x[1], b = x[3] ^ a, c = (x[0] & a) ^ x[2], d = a & ~c;
    y[3] = (b & c) ^ x[1];
    y[0] = b ^ (x[0] | y[3]);
    y[1] = x[0] ^ c ^ (y[0] | d);
    y[2] = ((b | x[0]) & ~x[3]) | d;
}

INLINE void circuit_s_box(w32 y[8], const w32 x[8]) {
    w32 low[4], high[4], sum[4], shared[4];
    circuit_e_inverse(low, x);
    circuit_e(high, x + 4);
    UNROLL for (int bit = 0; bit < 4; bit++) sum[bit] = low[bit] ^ high[bit];
    circuit_r(shared, sum);
    UNROLL for (int bit = 0; bit < 4; bit++) {
        low[bit] ^= shared[bit];
        high[bit] ^= shared[bit];
    }
    circuit_e_inverse(y, low);
    circuit_e(y + 4, high);
}
