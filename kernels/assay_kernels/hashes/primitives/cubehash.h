// CubeHash16/32 as in the second round of the SHA-3 contest. The digest's size is in the `iv`.
#pragma once

#include "chain/step.h"

#define CUBEHASH_ROUNDS 16

// The state is a cube of five dimensions, and `low_axis` and `high_axis` say along which of them
// its halves are turned over. Two rounds put every word back in its place, so no word moves.
INLINE void cubehash_half_round(w32 state[32], int bits, int low_axis, int high_axis) {
    w32 sums[16], turned[16];
    UNROLL for (int i = 0; i < 16; i++) {
        sums[i] = add32(state[i], state[16 + i], 1);
        turned[i] = rotl32(state[i], bits);
    }
    UNROLL for (int i = 0; i < 16; i++) {
        state[i] = turned[i ^ low_axis] ^ sums[i];
        state[16 + i] = sums[i ^ high_axis];
    }
}

// Ten times the usual rounds follow the last block.
INLINE void cubehash(w32 x[], int size, CONSTANT u32 iv[32]) {
    const int last = size / 32;
    w32 state[32];
    UNROLL for (int i = 0; i < 32; i++) state[i] = splat32(iv[i]);
    NO_UNROLL for (int block = 0; block <= last + 10; block++) {
        if (block <= last) {
            UNROLL for (int i = 0; i < 8; i++) state[i] ^= padded32(x, size, 8 * block + i, 0x80);
        }
        if (block == last + 1) state[31] ^= 1;
        NO_UNROLL for (int round = 0; round < CUBEHASH_ROUNDS; round += 2) {
            UNROLL for (int twice = 0; twice < 2; twice++) {
                cubehash_half_round(state, 7, 8, 2);
                cubehash_half_round(state, 11, 4, 1);
            }
        }
    }
    UNROLL for (int i = 0; i < 16; i++) x[i] = state[i];
}
