// Groestl-512 by table. The state is 16 columns, each a word with row 0 in its lowest byte.
#pragma once

#include "primitives/aes_field.h"
#include "primitives/groestl_shape.h"
#include "primitives/unrolling.h"

typedef u64 Entry;
#include "chain/column_table.h"

// The first column of the MixBytes matrix is (2, 7, 5, 3, 5, 4, 3, 2).
INLINE u64 column_entry(u32 byte) { return aes_column_entry(byte, 0x0203040503050702); }

// The look-ups apply the part of Q's constant that complements each byte.
INLINE void groestl_add_constant(u64 sum[16], const u64 state[16], u32 round, bool q) {
    UNROLL for (u32 i = 0; i < 16; i++) sum[i] = state[i] ^ (u64)(16 * i ^ round) << (q ? 56 : 0);
}

// A round of the permutation P, or of Q.
INLINE void groestl_round(Table table, u64 state[16], u32 round, bool q) {
    u64 before[16], sources[8];
    groestl_add_constant(before, state, round, q);
    UNROLL for (int i = 0; i < 16; i++) {
        UNROLL for (int row = 0; row < 8; row++)
            sources[row] = before[(i + GROESTL_SHIFT[q][row]) % 16];
        state[i] = mixed_column(table, sources, q);
    }
}

// The columns after the message's `size` bytes are padding, whose entries the compiler works out.
INLINE void groestl_first_round(Table table, u64 state[16], int size, bool q) {
    u64 before[16];
    groestl_add_constant(before, state, 0, q);
    UNROLL for (int i = 0; i < 16; i++) {
        u64 read = 0, known = 0;
        UNROLL for (int row = 0; row < 8; row++) {
            const int column = (i + GROESTL_SHIFT[q][row]) % 16;
            const u8 byte = (q ? ~before[column] : before[column]) >> 8 * row;
            if (8 * column >= size) known ^= turned_plainly(column_entry(byte), row);
            else read ^= turned(look_up(table, before[column], row, q), row - row % TABLE_TURNS);
        }
        state[i] = read ^ known;
    }
}

INLINE void groestl_rounds(Table table, u64 state[16], u32 first, u32 end, bool q) {
    NO_UNROLL for (u32 round = first; round < end; round++) groestl_round(table, state, round, q);
}

// Look-ups are what limits a GPU. The first rounds and the last need only half of theirs, so an
// unrolled form takes them out of the loops.
INLINE void groestl512(u64 x[], int size, Table table) {
    const bool peeled = FULLY_UNROLLED;
    u64 p[16], chain[16];
    UNROLL for (int i = 0; i < 16; i++)
        p[i] = chain[i] = i < 15 ? padded_scalar(x, size, i, 0x80) : GROESTL_ONE_BLOCK;
    if (peeled) groestl_first_round(table, chain, size, true);
    groestl_rounds(table, chain, peeled, GROESTL_ROUNDS, true);
    p[15] ^= GROESTL_IV;
    chain[15] ^= GROESTL_IV;

    // The compression and then the output transformation each add P's result to the chain.
    if (peeled) groestl_first_round(table, p, size, false);
    NO_UNROLL for (int pass = 0; pass < 2; pass++) {
        groestl_rounds(table, p, peeled && !pass, GROESTL_ROUNDS - (peeled && pass), false);
        if (!pass) {
            UNROLL for (int i = 0; i < 16; i++) p[i] = chain[i] ^= p[i];
        }
    }
    if (peeled) groestl_round(table, p, GROESTL_ROUNDS - 1, false);
    UNROLL for (int i = 0; i < 8; i++) x[i] = chain[8 + i] ^ p[8 + i];
}
