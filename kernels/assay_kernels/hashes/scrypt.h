// scrypt (RFC 7914) with N = 1024, r = 1 and p = 1; the header is both password and salt.
// This is the arithmetic that romix/mixing.h asks for.
#pragma once

#include "primitives/salsa.h"
#include "primitives/sha256.h"

#define TABLE_ROWS 1024
#define ROW_WORDS 32
#define PASSES 1

// HMAC's two states, once they have absorbed the password.
typedef struct {
    w32 inner[8], outer[8];
} Keys;

INLINE void hmac_half(w32 state[8], const w32 key[8], u32 pad) {
    w32 w[16];
    UNROLL for (int i = 0; i < 8; i++) w[i] = key[i] ^ pad, w[8 + i] = splat32(pad);
    sha256_start(state);
    sha256_compress(state, w);
}

// Turns the inner hash into the code, as little-endian words.
INLINE void hmac_finish(w32 code[8], const Keys *keys) {
    w32 w[16];
    UNROLL for (int i = 0; i < 8; i++) w[i] = code[i], code[i] = keys->outer[i];
    sha256_pad(w, 8, 64 + DIGEST_SIZE);
    sha256_compress(code, w);
    UNROLL for (int i = 0; i < 8; i++) code[i] = swap32(code[i]);
}

// The first PBKDF2: from the header to the table's first row.
INLINE void first_row(w32 row[ROW_WORDS], Keys *keys, const w32 header[20]) {
    w32 key[8], salted[8], w[16];
    sha256_header(key, header);
    hmac_half(keys->inner, key, 0x36363636);
    hmac_half(keys->outer, key, 0x5c5c5c5c);
    UNROLL for (int i = 0; i < 8; i++) salted[i] = keys->inner[i];
    UNROLL for (int i = 0; i < 16; i++) w[i] = swap32(header[i]);
    sha256_compress(salted, w);
    UNROLL for (int part = 0; part < 4; part++) {
        w32 *code = row + 8 * part;
        UNROLL for (int i = 0; i < 8; i++) code[i] = salted[i];
        UNROLL for (int i = 0; i < 4; i++) w[i] = swap32(header[16 + i]);
        w[4] = splat32(part + 1);
        sha256_pad(w, 5, 64 + HEADER_SIZE + 4);
        sha256_compress(code, w);
        hmac_finish(code, keys);
    }
}

// The second PBKDF2: from the last row to the digest.
INLINE void final_digest(w32 digest[8], const Keys *keys, const w32 row[ROW_WORDS]) {
    w32 w[16];
    UNROLL for (int i = 0; i < 8; i++) digest[i] = keys->inner[i];
    UNROLL for (int part = 0; part < 2; part++) {
        UNROLL for (int i = 0; i < 16; i++) w[i] = swap32(row[16 * part + i]);
        sha256_compress(digest, w);
    }
    w[0] = splat32(1);
    sha256_pad(w, 1, 64 + 4 * ROW_WORDS + 4);
    sha256_compress(digest, w);
    hmac_finish(digest, keys);
}

INLINE void permute(w32 x[16], u32 pass) { salsa_rounds(x, 8); }
