// Whirlpool. What the table calls a column, Whirlpool calls a row.
#pragma once

#include "whirlpool/definition.h"

typedef u64 Entry;
#include "chain/column_table.h"

INLINE u64 column_entry(u32 byte) { return whirlpool_entry(byte, UNFOLDED); }

INLINE void whirlpool_round(Table table, u64 state[8]) {
    u64 before[8], sources[8];
    UNROLL for (int row = 0; row < 8; row++) before[row] = state[row];
    UNROLL for (int row = 0; row < 8; row++) {
        UNROLL for (int column = 0; column < 8; column++)
            sources[column] = before[(row - column) & 7];
        state[row] = mixed_column(table, sources, false);
    }
}

// Eight bytes of the S-box in order, for each round.
TABLE u64 WHIRLPOOL_CONSTANTS[ROUNDS] = {
    0x4f01b887e8c62318, 0x52916f79f5d2a636, 0x357b0ca38e9bbc60, 0x57fe4b2ec2d7e01d,
    0xda4af09fe5377715, 0x856ba0b10a29c958, 0x67053ecbf4105dbd, 0xd8957da78b4127e4,
    0x9e4717dd667ceefb, 0x33835aad07bf2dca,
};

// The count of bits takes 32 bytes, so every message fills two blocks.
INLINE void whirlpool(u64 x[], int size, Table table) {
    u64 chain[8] = {0}, key[8], state[8];
    NO_UNROLL for (int block = 0; block < 2; block++) {
        UNROLL for (int i = 0; i < 8; i++) {
            key[i] = chain[i];
            chain[i] ^= padded_scalar(x, size, 8 * block + i, 0x80);
        }
        if (block) chain[7] ^= (u64)(size / 32) << 48 | (u64)(8 * size) << 56;
        UNROLL for (int i = 0; i < 8; i++) state[i] = chain[i];
        NO_UNROLL for (int round = 0; round < ROUNDS; round++) {
            whirlpool_round(table, key);
            key[0] ^= WHIRLPOOL_CONSTANTS[round];
            whirlpool_round(table, state);
            UNROLL for (int i = 0; i < 8; i++) state[i] ^= key[i];
        }
        UNROLL for (int i = 0; i < 8; i++) chain[i] ^= state[i];
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = chain[i];
}

TABLE_STEP(u64, whirlpool)
