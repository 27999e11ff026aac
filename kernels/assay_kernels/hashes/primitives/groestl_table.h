// Groestl-512 by table. The state is 16 columns, each a word with row 0 in its lowest byte.
#pragma once

#include "primitives/aes_field.h"
#include "primitives/groestl_shape.h"

typedef u64 Entry;
#include "chain/column_table.h"

// The first column of the MixBytes matrix is (2, 7, 5, 3, 5, 4, 3, 2).
INLINE u64 column_entry(u32 byte) { return aes_column_entry(byte, 0x0203040503050702); }

// The permutation P, or Q. The look-ups apply the part of Q's constant that complements each byte.
INLINE void groestl_permute(Table table, u64 state[16], bool q) {
    NO_UNROLL for (u32 round = 0; round < GROESTL_ROUNDS; round++) {
        u64 before[16], sources[8];
        UNROLL for (u32 i = 0; i < 16; i++)
            before[i] = state[i] ^ (u64)(16 * i ^ round) << (q ? 56 : 0);
        UNROLL for (int i = 0; i < 16; i++) {
            UNROLL for (int row = 0; row < 8; row++)
                sources[row] = before[(i + GROESTL_SHIFT[q][row]) % 16];
            state[i] = mixed_column(table, sources, q);
        }
    }
}

INLINE void groestl512(u64 x[], int size, Table table) {
    u64 p[16], chain[16];
    UNROLL for (int i = 0; i < 16; i++)
        p[i] = chain[i] = i < 15 ? padded_scalar(x, size, i, 0x80) : GROESTL_ONE_BLOCK;
    groestl_permute(table, chain, true);
    p[15] ^= GROESTL_IV;
    chain[15] ^= GROESTL_IV;

    // The compression and the output transformation both end by adding P's result to the chain.
    NO_UNROLL for (int pass = 0; pass < 2; pass++) {
        groestl_permute(table, p, false);
        UNROLL for (int i = 0; i < 16; i++) p[i] = chain[i] ^= p[i];
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = chain[8 + i];
}
