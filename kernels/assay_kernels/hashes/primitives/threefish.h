// Threefish-512, the cipher in Skein-512 (version 1.3).
#pragma once

#include "primitives/unrolling.h"

#define THREEFISH_ROUNDS 72
#define THREEFISH_PARITY 0x1bd11bdaa9fc1a22

// The marks in a tweak for the first block of a type, and for the last.
#define SKEIN_FIRST ((u64)1 << 62)
#define SKEIN_LAST ((u64)1 << 63)

// The tweak's second word for a block that is both the first and the last of its type.
#define SKEIN_MESSAGE (SKEIN_FIRST | SKEIN_LAST | (u64)48 << 56)
#define SKEIN_OUTPUT (SKEIN_FIRST | SKEIN_LAST | (u64)63 << 56)

// The chaining value after the configuration block.
TABLE u64 SKEIN_IV[8] = {
    0x4903adff749c51ce, 0x0d95de399746df03, 0x8fd1934127c79bce, 0x9a255629ff352cb1,
    0x5db62599df6ca7b0, 0xeabe394ca9d5c3f4, 0x991112c71a75b523, 0xae18a40b660fcc33,
};

TABLE u8 THREEFISH_ROTATION[8][4] = {
    {46, 36, 19, 37}, {33, 27, 14, 42}, {17, 49, 36, 39}, {44, 9, 54, 56},
    {39, 30, 34, 24}, {13, 50, 10, 17}, {25, 29, 39, 43}, {8, 35, 56, 22},
};

// Where each word lies after 0 to 3 of the permutations, which then need move nothing.
TABLE u8 THREEFISH_PLACE[4][8] = {
    {0, 1, 2, 3, 4, 5, 6, 7},
    {2, 1, 4, 7, 6, 5, 0, 3},
    {4, 1, 6, 3, 0, 5, 2, 7},
    {6, 1, 0, 7, 2, 5, 4, 3},
};

INLINE void threefish_add_subkey(w64 x[8], const w64 key[16], const u64 tweak[3], int subkey) {
    UNROLL for (int i = 0; i < 8; i++) x[i] += key[subkey % 9 + i];
    x[5] += tweak[subkey % 3];
    x[6] += tweak[(subkey + 1) % 3];
    x[7] += (u64)subkey;
}

// Enciphers `x`. The key's eight words are extended here, so that each subkey is a slice.
INLINE void threefish(w64 x[8], w64 key[16], u64 position, u64 type) {
    u64 tweak[3] = {position, type, position ^ type};
    key[8] = splat64(THREEFISH_PARITY);
    UNROLL for (int i = 0; i < 8; i++) key[8] ^= key[i];
    UNROLL for (int i = 9; i < 16; i++) key[i] = key[i - 9];

    UNROLL_ON_GPU for (int pass = 0; pass < THREEFISH_ROUNDS / 8; pass++) {
        UNROLL for (int round = 0; round < 8; round++) {
            if (round % 4 == 0) threefish_add_subkey(x, key, tweak, 2 * pass + round / 4);
            UNROLL for (int pair = 0; pair < 4; pair++) {
                int a = THREEFISH_PLACE[round % 4][2 * pair];
                int b = THREEFISH_PLACE[round % 4][2 * pair + 1];
                x[a] += x[b];
                x[b] = rotl64(x[b], THREEFISH_ROTATION[round][pair]) ^ x[a];
            }
        }
    }
    threefish_add_subkey(x, key, tweak, THREEFISH_ROUNDS / 4);
}
