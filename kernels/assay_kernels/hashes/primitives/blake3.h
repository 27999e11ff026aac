// BLAKE3's compression, for messages of one chunk: at most 1024 bytes.
#pragma once

#include "primitives/blake2s.h"

#define BLAKE3_ROUNDS 7
#define BLAKE3_BLOCK_SIZE 64

enum { BLAKE3_CHUNK_START = 1, BLAKE3_CHUNK_END = 2, BLAKE3_ROOT = 8 };

// The order in which each round takes the message's words.
TABLE u8 BLAKE3_SCHEDULE[BLAKE3_ROUNDS][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8},
    {3, 4, 10, 12, 13, 2, 7, 14, 6, 5, 9, 0, 11, 15, 8, 1},
    {10, 7, 12, 9, 14, 3, 13, 15, 4, 0, 11, 2, 5, 8, 1, 6},
    {12, 13, 9, 11, 15, 10, 14, 8, 7, 2, 5, 3, 0, 1, 6, 4},
    {9, 14, 11, 5, 8, 12, 15, 1, 13, 3, 0, 10, 2, 6, 4, 7},
    {11, 15, 5, 0, 1, 9, 8, 6, 14, 10, 2, 12, 3, 4, 7, 13},
};

// The block is the `size` bytes of `m`, a whole number of words, and then zeros.
INLINE void blake3_compress(w32 state[8], const w32 *m, u32 size, u32 flags) {
    w32 v[16];
    UNROLL for (int i = 0; i < 8; i++) v[i] = state[i];
    UNROLL for (int i = 0; i < 4; i++) v[8 + i] = splat32(SHA256_IV[i]);
    v[12] = v[13] = splat32(0);  // the chunk's number
    v[14] = splat32(size);
    v[15] = splat32(flags);
    UNROLL for (int round = 0; round < BLAKE3_ROUNDS; round++) {
        UNROLL for (int step = 0; step < 8; step++)
            blake2s_mix(v, m, size / 4, BLAKE3_SCHEDULE, round, step);
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] = v[i] ^ v[8 + i];
}
