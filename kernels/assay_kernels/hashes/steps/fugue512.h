// Fugue-512. The state is a ring of 36 columns, which turns while four of them are mixed.
// Also built for avx2-vaes.
#pragma once

#include "primitives/fugue_mix.h"

#define FUGUE_COLUMNS 36

// The last 16 columns at first, big-endian. The others are zero.
TABLE u32 FUGUE_IV[16] = {
    0x8807a57e, 0xe616af75, 0xc5d3e4db, 0xac9ab027, 0xd915f117, 0xb6eecc54, 0x06e8020b, 0x4a92efd1,
    0xaac6e2c9, 0xddb21398, 0xcae65838, 0x437f203f, 0x25ea78e7, 0x951fddd6, 0xda6ed11d, 0xe13e3567,
};

// The four rounds that are repeated 13 times at the end: the columns to which each adds column 0,
// and how far it then turns the ring.
TABLE u8 FUGUE_CLOSING[4][5] = {
    {4, 9, 18, 27, 9}, {4, 10, 18, 27, 9}, {4, 10, 19, 27, 9}, {4, 10, 19, 28, 8},
};

INLINE void fugue_turn(w32 s[FUGUE_COLUMNS], int by) {
    w32 before[FUGUE_COLUMNS];
    UNROLL for (int i = 0; i < FUGUE_COLUMNS; i++) before[i] = s[i];
    UNROLL for (int i = 0; i < FUGUE_COLUMNS; i++) s[(i + by) % FUGUE_COLUMNS] = before[i];
}

INLINE void fugue_smix(Table table, w32 s[4]) {
    w32 c[4], sums[4];
    UNROLL for (int j = 0; j < 4; j++) c[j] = s[j];
    fugue_mix(table, c, sums);
    UNROLL for (int j = 0; j < 4; j++)
        s[j] = fugue_rows(c[j], c[(j + 1) % 4], c[(j + 2) % 4], c[(j + 3) % 4]) ^ sums[j];
}

// The specification's TIX.
INLINE void fugue_inject(w32 s[FUGUE_COLUMNS], w32 word) {
    s[22] ^= s[0];
    s[0] = word;
    s[8] ^= word;
    UNROLL for (int i = 0; i < 9; i += 3) s[1 + i] ^= s[24 + i];
}

INLINE void fugue_round(Table table, w32 s[FUGUE_COLUMNS]) {
    UNROLL for (int part = 0; part < 4; part++) {
        fugue_turn(s, 3);
        UNROLL for (int i = 0; i < 3; i++) {
            s[i] ^= s[4 + i];
            s[18 + i] ^= s[4 + i];
        }
        fugue_smix(table, s);
    }
}

INLINE void fugue_spread(w32 s[FUGUE_COLUMNS], int round) {
    UNROLL for (int i = 0; i < 4; i++) s[FUGUE_CLOSING[round][i]] ^= s[0];
}

// Two words with the big-endian count of bits follow the message, and then eight rounds with none.
INLINE void fugue512(w32 x[], int size, Table table) {
    const int last = size / 4 + 1;
    w32 s[FUGUE_COLUMNS];
    UNROLL for (int i = 0; i < FUGUE_COLUMNS; i++)
        s[i] = swap32(splat32(i < 20 ? 0 : FUGUE_IV[i - 20]));
    NO_UNROLL for (int i = 0; i <= last + 8; i++) {
        const w32 word = i < last ? padded32(x, size, i, 0) : swap32(splat32(8 * size));
        if (i <= last) fugue_inject(s, word);
        fugue_round(table, s);
    }
    NO_UNROLL for (int repeat = 0; repeat < 13; repeat++) {
        UNROLL for (int round = 0; round < 4; round++) {
            fugue_spread(s, round);
            fugue_turn(s, FUGUE_CLOSING[round][4]);
            fugue_smix(table, s);
        }
    }
    fugue_spread(s, 0);
    UNROLL for (int i = 0; i < 16; i++) x[i] = s[(i < 4 ? 1 : i / 4 * 9) + i % 4];
}

TABLE_STEP(w32, fugue512)
