// scrypt (RFC 7914) with N = 1024, r = 1 and p = 1; the header is both password and salt.
// This is the arithmetic. Each back end walks the table in the way that suits its memory.
#pragma once

#include "primitives/sha256.h"

#define TABLE_ROWS 1024
#define ROW_WORDS 32
#define ROW_SELECTOR 16  // the word of a row that says which row to read next

typedef struct {
    w32 inner[8], outer[8];
} Hmac;

INLINE void hmac_half(w32 state[8], const w32 key[8], u32 pad) {
    w32 w[16];
    UNROLL for (int i = 0; i < 8; i++) w[i] = key[i] ^ pad, w[8 + i] = splat32(pad);
    sha256_start(state);
    sha256_compress(state, w);
}

// Turns the inner hash into the code, as little-endian words.
INLINE void hmac_finish(w32 code[8], const Hmac *hmac) {
    w32 w[16];
    UNROLL for (int i = 0; i < 8; i++) w[i] = code[i], code[i] = hmac->outer[i];
    sha256_pad(w, 8, 64 + DIGEST_SIZE);
    sha256_compress(code, w);
    UNROLL for (int i = 0; i < 8; i++) code[i] = swap32(code[i]);
}

// The first PBKDF2: from the header to the table's first row.
INLINE void scrypt_begin(w32 row[ROW_WORDS], Hmac *hmac, const w32 header[20]) {
    w32 key[8], salted[8], w[16];
    sha256_header(key, header);
    hmac_half(hmac->inner, key, 0x36363636);
    hmac_half(hmac->outer, key, 0x5c5c5c5c);
    UNROLL for (int i = 0; i < 8; i++) salted[i] = hmac->inner[i];
    UNROLL for (int i = 0; i < 16; i++) w[i] = swap32(header[i]);
    sha256_compress(salted, w);
    UNROLL for (int part = 0; part < 4; part++) {
        w32 *code = row + 8 * part;
        UNROLL for (int i = 0; i < 8; i++) code[i] = salted[i];
        UNROLL for (int i = 0; i < 4; i++) w[i] = swap32(header[16 + i]);
        w[4] = splat32(part + 1);
        sha256_pad(w, 5, 64 + HEADER_SIZE + 4);
        sha256_compress(code, w);
        hmac_finish(code, hmac);
    }
}

// The second PBKDF2: from the last row to the digest.
INLINE void scrypt_end(w32 digest[8], const Hmac *hmac, const w32 row[ROW_WORDS]) {
    w32 w[16];
    UNROLL for (int i = 0; i < 8; i++) digest[i] = hmac->inner[i];
    UNROLL for (int part = 0; part < 2; part++) {
        UNROLL for (int i = 0; i < 16; i++) w[i] = swap32(row[16 * part + i]);
        sha256_compress(digest, w);
    }
    w[0] = splat32(1);
    sha256_pad(w, 1, 64 + 4 * ROW_WORDS + 4);
    sha256_compress(digest, w);
    hmac_finish(digest, hmac);
}

// The four words that each quarter-round mixes: columns, then rows.
TABLE u8 SALSA_QUARTETS[2][4][4] = {
    {{0, 4, 8, 12}, {5, 9, 13, 1}, {10, 14, 2, 6}, {15, 3, 7, 11}},
    {{0, 1, 2, 3}, {5, 6, 7, 4}, {10, 11, 8, 9}, {15, 12, 13, 14}},
};
TABLE u8 SALSA_ROTATIONS[4] = {7, 9, 13, 18};

// Two quarter-rounds, interleaved. One alone leaves a CPU waiting, and four run out of registers.
INLINE void quarter_rounds(w32 x[16], int round, int first) {
    UNROLL for (int step = 0; step < 4; step++) {
        UNROLL for (int i = 0; i < 2; i++) {
            CONSTANT u8 *at = SALSA_QUARTETS[round % 2][first + i];
            const w32 sum = x[at[step]] + x[at[(step + 3) % 4]];
            x[at[(step + 1) % 4]] ^= rotl32(sum, SALSA_ROTATIONS[step]);
        }
    }
}

// block = Salsa20/8(block XOR other)
INLINE void salsa(w32 block[16], const w32 other[16]) {
    w32 x[16];
    UNROLL for (int i = 0; i < 16; i++) x[i] = block[i] ^= other[i];
    UNROLL for (int round = 0; round < 8; round++) {
        quarter_rounds(x, round, 0);
        quarter_rounds(x, round, 2);
    }
#ifndef __OPENCL_VERSION__
    __asm__("" ::: "memory");  // read the block again, rather than keep a second copy on the stack
#endif
    UNROLL for (int i = 0; i < 16; i++) block[i] += x[i];
}
