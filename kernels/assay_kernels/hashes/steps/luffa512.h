// Luffa-512, version 2. The state is five lines of eight words, each with its own permutation.
#pragma once

#include "chain/step.h"
#include "primitives/logic3.h"

#define LUFFA_LINES 5
#define LUFFA_STEPS 8

TABLE u32 LUFFA_IV[LUFFA_LINES * 8] = {
    0x6d251e69, 0x44b051e0, 0x4eaa6fb4, 0xdbf78465, 0x6e292011, 0x90152df4, 0xee058139, 0xdef610bb,
    0xc3b44b95, 0xd9d2f256, 0x70eee9a0, 0xde099fa3, 0x5d9b0557, 0x8fc944b3, 0xcf1ccf0e, 0x746cd581,
    0xf7efc89d, 0x5dba5781, 0x04016ce5, 0xad659c05, 0x0306194f, 0x666d1836, 0x24aa230a, 0x8b264ae7,
    0x858075d5, 0x36d79cce, 0xe571f7d7, 0x204b1f67, 0x35870c6a, 0x57e9e923, 0x14bcb808, 0x7cde72ce,
    0x6c68e9be, 0x5ec41e22, 0xc825b7c7, 0xaffb4363, 0xf5df3999, 0x0fc688f1, 0xb07224cc, 0x03e86cea,
};

// What each step of each line adds to its word 0, and to its word 4.
TABLE u32 LUFFA_CONSTANTS[2][LUFFA_LINES * LUFFA_STEPS] = {{
    0x303994a6, 0xc0e65299, 0x6cc33a12, 0xdc56983e, 0x1e00108f, 0x7800423d, 0x8f5b7882, 0x96e1db12,
    0xb6de10ed, 0x70f47aae, 0x0707a3d4, 0x1c1e8f51, 0x707a3d45, 0xaeb28562, 0xbaca1589, 0x40a46f3e,
    0xfc20d9d2, 0x34552e25, 0x7ad8818f, 0x8438764a, 0xbb6de032, 0xedb780c8, 0xd9847356, 0xa2c78434,
    0xb213afa5, 0xc84ebe95, 0x4e608a22, 0x56d858fe, 0x343b138f, 0xd0ec4e3d, 0x2ceb4882, 0xb3ad2208,
    0xf0d2e9e3, 0xac11d7fa, 0x1bcb66f2, 0x6f2d9bc9, 0x78602649, 0x8edae952, 0x3b6ba548, 0xedae9520,
}, {
    0xe0337818, 0x441ba90d, 0x7f34d442, 0x9389217f, 0xe5a8bce6, 0x5274baf4, 0x26889ba7, 0x9a226e9d,
    0x01685f3d, 0x05a17cf4, 0xbd09caca, 0xf4272b28, 0x144ae5cc, 0xfaa7ae2b, 0x2e48f1c1, 0xb923c704,
    0xe25e72c1, 0xe623bb72, 0x5c58a4a4, 0x1e38e2e7, 0x78e38b9d, 0x27586719, 0x36eda57f, 0x703aace7,
    0xe028c9bf, 0x44756f91, 0x7e8fce32, 0x956548be, 0xfe191be2, 0x3cb226e5, 0x5944a28e, 0xa1c4c355,
    0x5090d577, 0x2d1925ab, 0xb46496ac, 0xd1925ab0, 0x29131ab6, 0x0fc053c3, 0x3f014f0c, 0xfc053c31,
}};

// line = 2 * line + addend, where a line is a polynomial modulo x^8 + x^4 + x^3 + x + 1.
INLINE void luffa_double_and_add(w32 line[8], const w32 addend[8]) {
    const w32 top = line[7];
    UNROLL for (int i = 7; i > 0; i--)
        line[i] = line[i - 1] ^ addend[i] ^ (0x1b >> i & 1 ? top : splat32(0));
    line[0] = top ^ addend[0];
}

// Mixes the lines with each other and with a block, which it overwrites.
INLINE void luffa_inject(w32 v[LUFFA_LINES][8], w32 block[8]) {
    w32 sum[8], zero[8], spare[8];
    UNROLL for (int i = 0; i < 8; i++) {
        sum[i] = v[0][i] ^ v[1][i] ^ v[2][i] ^ v[3][i] ^ v[4][i];
        zero[i] = splat32(0);
    }
    luffa_double_and_add(sum, zero);
    UNROLL for (int i = 0; i < 8 * LUFFA_LINES; i++) v[i / 8][i % 8] ^= sum[i % 8];

    UNROLL for (int i = 0; i < 8; i++) spare[i] = v[0][i];
    UNROLL for (int j = 0; j < LUFFA_LINES; j++)
        luffa_double_and_add(v[j], j < 4 ? v[j + 1] : spare);
    UNROLL for (int i = 0; i < 8; i++) spare[i] = v[4][i];
    UNROLL for (int j = 4; j >= 0; j--) luffa_double_and_add(v[j], j ? v[j - 1] : spare);

    UNROLL for (int j = 0; j < LUFFA_LINES; j++) {
        UNROLL for (int i = 0; i < 8; i++) v[j][i] ^= block[i];
        luffa_double_and_add(block, zero);
    }
}

// The S-box, bitsliced, in seven gates of three inputs.
INLINE void luffa_sbox(w32 *a, w32 *b, w32 *c, w32 *d) {
    const w32 p = LOGIC3_32(XOR3, *b, *c, *d), q = LOGIC3_32(XOR_AND, *b, *a, *d);
    const w32 r = *b & ~*a;
    *a = LOGIC3_32(XNOR_AND, *a, p, q);
    *b = LOGIC3_32(XNOR3, *a, *d, r);
    *c = LOGIC3_32(CHOOSE_NOT, *b, p, q);
    *d = LOGIC3_32(CHOOSE_NOT, *b, q, p);
}

INLINE void luffa_step(w32 line[8], int number) {
    luffa_sbox(line, line + 1, line + 2, line + 3);
    luffa_sbox(line + 5, line + 6, line + 7, line + 4);
    UNROLL for (int i = 0; i < 4; i++) {
        w32 left = line[i], right = line[4 + i] ^ left;
        left = rotl32(left, 2) ^ right;
        right = rotl32(right, 14) ^ left;
        line[i] = rotl32(left, 10) ^ right;
        line[4 + i] = rotl32(right, 1);
    }
    line[0] ^= LUFFA_CONSTANTS[0][number];
    line[4] ^= LUFFA_CONSTANTS[1][number];
}

INLINE void luffa_permute(w32 v[LUFFA_LINES][8]) {
    UNROLL for (int j = 1; j < LUFFA_LINES; j++) {
        UNROLL for (int i = 4; i < 8; i++) v[j][i] = rotl32(v[j][i], j);
    }
    NO_UNROLL for (int step = 0; step < LUFFA_STEPS; step++) {
        UNROLL for (int j = 0; j < LUFFA_LINES; j++) luffa_step(v[j], LUFFA_STEPS * j + step);
    }
}

// Two blank blocks follow the message, and each gives half of the digest.
INLINE void luffa512(w32 x[], int size) {
    w32 v[LUFFA_LINES][8], block[8], digest[16];
    UNROLL for (int i = 0; i < 8 * LUFFA_LINES; i++) v[i / 8][i % 8] = splat32(LUFFA_IV[i]);
    UNROLL for (int i = 0; i < 16; i++) digest[i] = splat32(0);
    NO_UNROLL for (int number = 0; number < size / 32 + 3; number++) {
        UNROLL for (int i = 0; i < 8; i++)
            block[i] = swap32(padded32(x, size, 8 * number + i, 0x80));
        luffa_inject(v, block);
        luffa_permute(v);
        UNROLL for (int i = 0; i < 8; i++) {
            digest[i] = digest[8 + i];
            digest[8 + i] = v[0][i] ^ v[1][i] ^ v[2][i] ^ v[3][i] ^ v[4][i];
        }
    }
    UNROLL for (int i = 0; i < 16; i++) x[i] = swap32(digest[i]);
}

STEP(w32, luffa512)
