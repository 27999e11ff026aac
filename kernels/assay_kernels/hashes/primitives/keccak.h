// The permutation Keccak-f[1600], on which Keccak and SHA-3 of every size are built.
#pragma once

#include "primitives/logic3.h"
#include "primitives/unrolling.h"

#define KECCAK_ROUNDS 24

// The byte that follows the message. The standard that became SHA-3 changed it.
#define KECCAK_PADDING 0x01
#define SHA3_PADDING 0x06

TABLE u64 KECCAK_IOTA[KECCAK_ROUNDS] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};

// The rotation of the lane at x + 5y.
TABLE u8 KECCAK_RHO[25] = {
    0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14,
};

INLINE void keccak_round(w64 to[25], const w64 from[25], int round) {
    w64 parity[5], turned[5], row[5];
    UNROLL for (int x = 0; x < 5; x++) {
        parity[x] = LOGIC3(XOR3, from[x], from[x + 5], from[x + 10]);
        parity[x] = LOGIC3(XOR3, parity[x], from[x + 15], from[x + 20]);
        turned[x] = rotl64(parity[x], 1);
    }
    UNROLL for (int y = 0; y < 5; y++) {
        UNROLL for (int x = 0; x < 5; x++) {
            int column = (x + 3 * y) % 5, lane = column + 5 * x; // pi, backwards
            row[x] = LOGIC3(XOR3, from[lane], parity[(column + 4) % 5], turned[(column + 1) % 5]);
            if (lane) row[x] = rotl64(row[x], KECCAK_RHO[lane]);
        }
        UNROLL for (int x = 0; x < 5; x++)
            to[x + 5 * y] = LOGIC3(XOR_ANDNOT, row[x], row[(x + 2) % 5], row[(x + 1) % 5]);
    }
    to[0] ^= KECCAK_IOTA[round];
}

INLINE void keccak_permute(w64 state[25]) {
    w64 between[25];
    NO_UNROLL for (int round = 0; round < KECCAK_ROUNDS; round += 2) {
        keccak_round(between, state, round);
        keccak_round(state, between, round + 1);
    }
}

#ifndef KECCAK_UNROLL
#define KECCAK_UNROLL UNROLL_ON_GPU
#endif

// The same, with the first round and the last outside the loop, so that the compiler folds constant
// words into one and drops what is not used of the other.
INLINE void keccak_permute_peeled(w64 state[25]) {
    w64 between[25];
    keccak_round(between, state, 0);
    KECCAK_UNROLL for (int round = 1; round < KECCAK_ROUNDS - 1; round += 2) {
        keccak_round(state, between, round);
        keccak_round(between, state, round + 1);
    }
    keccak_round(state, between, KECCAK_ROUNDS - 1);
}
