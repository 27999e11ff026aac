// SIMD-512, version 1.1. The state is four rows of eight words.
#pragma once

#include "primitives/simd_transform.h"

// The last block holds only the message's size. The table has its expansion for each size.
typedef u32 Entry;
#define TABLE_ENTRIES (128 * (MAX_MESSAGE_SIZE / 16 + 1))
#include "chain/table.h"

#define SIMD_ROUNDS 4

TABLE u32 SIMD_IV[32] = {
    0x0ba16b95, 0x72f999ad, 0x9fecc2ae, 0xba3264fc, 0x5e894929, 0x8e9f30e5, 0x2f1daa37, 0xf0f2c558,
    0xac506643, 0xa90635a5, 0xe25b878b, 0xaab7878f, 0x88817f7a, 0x0a02892b, 0x559a7550, 0x598f657e,
    0x7eef60a1, 0x6b70e3e8, 0x9c1714d1, 0xb958e2a8, 0xab02675e, 0xed1c014f, 0xcd8d65bb, 0xfdb7a257,
    0x09254899, 0xd699c7bc, 0x9019b6dc, 0x2b9022e4, 0x8fa14956, 0x21bf9bd3, 0xb94d0943, 0x6ffddc22,
};

// Each round's rotations, and those of the feed-forward.
TABLE u8 SIMD_ROTATIONS[SIMD_ROUNDS + 1][4] = {
    {3, 23, 17, 27}, {28, 19, 22, 7}, {29, 9, 15, 5}, {4, 13, 10, 25}, {4, 13, 10, 25},
};

// Word `j` of a step takes in word `j ^ SIMD_PARTNER[step % 7]`.
TABLE u8 SIMD_PARTNER[7] = {1, 6, 2, 3, 5, 7, 4};

// Which eight pairs each step of each round takes.
TABLE u8 SIMD_ORDER[SIMD_ROUNDS][8] = {
    {4, 6, 0, 2, 7, 5, 3, 1},
    {15, 11, 12, 8, 9, 13, 10, 14},
    {1, 2, 7, 4, 6, 5, 0, 3},
    {6, 0, 1, 7, 3, 5, 4, 2},
};

// The last block's polynomial has a term x^253 too.
INLINE u32 simd_closing_value(int bits, int power) {
    const int sum = bits % 256 + bits / 256 * (int)SIMD_POWER(power) +
                    (int)SIMD_POWER(253 * power) + (int)SIMD_POWER(255 * power);
    return ((sum + 4 * 257 + 128) % 257 - 128) * 185 & 0xffff;
}

INLINE u32 table_entry(u32 index) {
    const int bits = 8 * 16 * (index / 128), power = 2 * (index % 128);
    return simd_closing_value(bits, power) | simd_closing_value(bits, power + 1) << 16;
}

// The later rounds pair values 128 apart, and multiply them by 233. Modulo 2^16, that is 185 times:
#define SIMD_RESCALE 2481u

INLINE w32 simd_input(const w32 pairs[128], int round, int at) {
    if (round < 2) return pairs[at];
    const w32 near = pairs[at], far = pairs[64 + at];
    if (round == 2) return (near * SIMD_RESCALE & 0xffff) + far * (SIMD_RESCALE << 16);
    return ((near >> 16) * SIMD_RESCALE & 0xffff) + (far & 0xffff0000) * SIMD_RESCALE;
}

// The rows stay in place and their names move, coming round every four steps.
INLINE void simd_step(w32 state[32], const w32 inputs[8], int step) {
#define ROW(name) (state + 8 * ((64 + name - step) % 4))
    w32 *a = ROW(0), *b = ROW(1), *c = ROW(2), *d = ROW(3);
#undef ROW
    CONSTANT u8 *rotations = SIMD_ROTATIONS[step / 8];
    UNROLL_ON_GPU for (int j = 0; j < 8; j++) {
        const w32 mixed = step % 8 < 4 ? choose32(a[j], b[j], c[j]) : majority32(a[j], b[j], c[j]);
        d[j] = rotl32(d[j] + inputs[j] + mixed, rotations[(step + 1) % 4]);
        a[j] = rotl32(a[j], rotations[step % 4]);
    }
    UNROLL_ON_GPU for (int j = 0; j < 8; j++) d[j] += a[j ^ SIMD_PARTNER[step % 7]];
}

INLINE void simd_compress(w32 state[32], const w32 before[32], const w32 pairs[128]) {
    UNROLL for (int step = 0; step < 8 * SIMD_ROUNDS; step++) {
        const int round = step / 8, first = 8 * SIMD_ORDER[round][step % 8];
        w32 inputs[8];
        UNROLL_ON_GPU for (int j = 0; j < 8; j++) inputs[j] = simd_input(pairs, round, first + j);
        simd_step(state, inputs, step);
    }
    UNROLL for (int row = 0; row < 4; row++)
        simd_step(state, before + 8 * row, 8 * SIMD_ROUNDS + row);
}

INLINE void simd512(w32 x[], int size, Table table) {
    w32 pairs[128], before[32], state[32];
    simd_expand(pairs, x, size);
    UNROLL for (int i = 0; i < 32; i++) {
        before[i] = splat32(SIMD_IV[i]);
        state[i] = before[i] ^ padded32(x, size, i, 0);
    }
    UNROLL_ON_GPU for (int closing = 0; closing < 2; closing++) {
        if (closing) {
            UNROLL_ON_GPU for (int i = 0; i < 128; i++)
                pairs[i] = splat32(table[size / 16 * 128 + i]);
            UNROLL for (int i = 0; i < 32; i++) before[i] = state[i];
            state[0] ^= 8 * size;
        }
        simd_compress(state, before, pairs);
    }
    UNROLL for (int i = 0; i < 16; i++) x[i] = state[i];
}

TABLE_STEP(w32, simd512)
