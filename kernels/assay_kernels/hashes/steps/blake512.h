// BLAKE-512 as in the final round of the SHA-3 contest: 16 rounds, no salt.
#pragma once

#include "chain/step.h"
#include "primitives/blake2b.h"  // for the initial state, which the two share
#include "primitives/unrolling.h"

#define BLAKE512_ROUNDS 16

TABLE u64 BLAKE512_PI[16] = {
    0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0, 0x082efa98ec4e6c89,
    0x452821e638d01377, 0xbe5466cf34e90c6c, 0xc0ac29b7c97c50dd, 0x3f84d5b5b5470917,
    0x9216d5d98979fb1b, 0xd1310ba698dfb5ac, 0x2ffd72dbd01adfb7, 0xb8e1afed6a267e96,
    0xba7c9045f12c7f99, 0x24a19947b3916cf7, 0x0801f2e2858efc16, 0x636920d871574e69,
};

INLINE void blake512_mix(w64 v[16], const w64 m[16], int round, int step) {
    CONSTANT u8 *at = BLAKE_QUARTETS[step], *order = BLAKE_SIGMA[round % 10] + 2 * step;
    w64 a = v[at[0]], b = v[at[1]], c = v[at[2]], d = v[at[3]];
    UNROLL for (int side = 0; side < 2; side++) {
        a = a + (m[order[side]] ^ BLAKE512_PI[order[1 - side]]) + b;
        d = rotr64(d ^ a, side ? 16 : 32);
        c += d;
        b = rotr64(b ^ c, side ? 11 : 25);
    }
    v[at[0]] = a, v[at[1]] = b, v[at[2]] = c, v[at[3]] = d;
}

INLINE void blake512(w64 x[], int size) {
    const u64 bits = 8 * size;
    w64 m[16], v[16];
    UNROLL for (int i = 0; i < 16; i++) m[i] = swap64(padded64(x, size, i, 0x80));
    m[13] |= 1;
    m[15] = splat64(bits);

    UNROLL for (int i = 0; i < 8; i++) {
        v[i] = splat64(BLAKE2B_IV[i]);
        v[8 + i] = splat64(BLAKE512_PI[i]);
    }
    v[12] ^= bits;
    v[13] ^= bits;
    UNROLL_ON_GPU for (int round = 0; round < BLAKE512_ROUNDS; round++) {
        UNROLL for (int step = 0; step < 8; step++) blake512_mix(v, m, round, step);
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = swap64(v[i] ^ v[8 + i] ^ BLAKE2B_IV[i]);
}

STEP(w64, blake512)
