// NeoScrypt with N = 128, r = 2 and p = 1: scrypt with FastKDF for PBKDF2, and two walks, one by
// Salsa20/20 and one by ChaCha20/20. This is the arithmetic that romix/mixing.h asks for.
#pragma once

#include "neoscrypt/fastkdf.h"
#include "primitives/chacha.h"
#include "primitives/salsa.h"

#define TABLE_ROWS 128
#define ROW_WORDS 64
#define PASSES 2

#define ROUNDS 20
// More in line, for each block and cipher, would overflow the instruction caches.
#define ROUNDS_IN_LINE 2

typedef struct {
    w32 header[20];
} Keys;

INLINE void first_row(w32 row[ROW_WORDS], Keys *keys, const w32 header[20]) {
    w32 salt[RING_WORDS];
    repeat_header(salt, header);
    fastkdf(row, ROW_WORDS, header, salt);
    UNROLL for (int i = 0; i < 20; i++) keys->header[i] = header[i];
}

INLINE void permute(w32 x[16], u32 pass) {
    if (pass == 0) {
        NO_UNROLL for (int done = 0; done < ROUNDS; done += ROUNDS_IN_LINE)
            salsa_rounds(x, ROUNDS_IN_LINE);
    } else {
        NO_UNROLL for (int done = 0; done < ROUNDS; done += ROUNDS_IN_LINE)
            chacha_rounds(x, ROUNDS_IN_LINE);
    }
}

// Overwrites the row.
INLINE void final_digest(w32 digest[8], const Keys *keys, w32 row[ROW_WORDS]) {
    fastkdf(digest, 8, keys->header, row);
}
