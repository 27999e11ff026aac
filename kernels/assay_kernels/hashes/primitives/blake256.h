// BLAKE-256, the SHA-3 finalist, with no salt and any number of rounds.
#pragma once

#include "primitives/blake_schedule.h"
#include "primitives/sha256.h"  // for the initial state, which the two share

#define BLAKE256_MAX_ROUNDS 16

TABLE u32 BLAKE256_PI[16] = {
    0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89,
    0x452821e6, 0x38d01377, 0xbe5466cf, 0x34e90c6c, 0xc0ac29b7, 0xc97c50dd, 0x3f84d5b5, 0xb5470917,
};

INLINE void blake256_mix(w32 v[16], const w32 m[16], int round, int step) {
    CONSTANT u8 *at = BLAKE_QUARTETS[step], *order = BLAKE_SIGMA[round % 10] + 2 * step;
    w32 a = v[at[0]], b = v[at[1]], c = v[at[2]], d = v[at[3]];
    UNROLL for (int side = 0; side < 2; side++) {
        const w32 input = m[order[side]] ^ BLAKE256_PI[order[1 - side]];
        const int level = round == 0 ? PLAIN : 1;  // much of the first round is the same for all
        a = add32(b, add32(a, input, 2 * level), level);
        d = rotr32(d ^ a, side ? 8 : 16);
        c = add32(d, c, level);
        b = rotr32(b ^ c, side ? 7 : 12);
    }
    v[at[0]] = a, v[at[1]] = b, v[at[2]] = c, v[at[3]] = d;
}

// `size` counts the message's bytes up to the end of this block. Unrolling the rounds pays only
// where their number is a constant.
INLINE void blake256_compress(w32 state[8], const w32 m[16], u32 size, u32 rounds, bool unrolled) {
    w32 v[16];
    UNROLL for (int i = 0; i < 8; i++) v[i] = state[i], v[8 + i] = splat32(BLAKE256_PI[i]);
    v[12] ^= 8 * size;
    v[13] ^= 8 * size;
    if (unrolled) {
        UNROLL for (u32 round = 0; round < BLAKE256_MAX_ROUNDS; round++) {
            UNROLL for (int step = 0; step < 8; step++)
                if (round < rounds) blake256_mix(v, m, round, step);
        }
    } else {
        NO_UNROLL for (u32 round = 0; round < rounds; round++) {
            UNROLL for (int step = 0; step < 8; step++) blake256_mix(v, m, round, step);
        }
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] ^= v[i] ^ v[8 + i];
}
