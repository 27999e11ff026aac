// A job's matrix, which xoshiro256++ draws from the first 32 bytes of the header.
#pragma once

#include "kheavyhash/rank.h"

#define LOW_NIBBLES 0x0f0f0f0f0f0f0f0f

INLINE u64 xoshiro_next(u64 s[4]) {
    const u64 sum = s[0] + s[3], output = (sum << 23 | sum >> 41) + s[0], shifted = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = s[3] << 45 | s[3] >> 19;
    return output;
}

// Of each 16 columns, one word holds the even ones and the next the odd ones.
//
// A seed of zeros draws zeros for ever. No block has that hash, but a pool could send it, so it
// keeps its matrix of zeros where Kaspa's own code would never return.
INLINE void draw_matrix(LOCAL Matrix *matrix, const u64 seed[4], LOCAL Row scratch[ORDER]) {
    u64 state[4] = {seed[0], seed[1], seed[2], seed[3]};
    do {
        for (int row = 0; row < ORDER; row++) {
            UNROLL for (int i = 0; i < ORDER / 8; i += 2) {
                const u64 nibbles = xoshiro_next(state);
                matrix->rows[row][i] = nibbles & LOW_NIBBLES;
                matrix->rows[row][i + 1] = nibbles >> 4 & LOW_NIBBLES;
            }
        }
    } while ((seed[0] | seed[1] | seed[2] | seed[3]) && !has_full_rank(matrix, scratch));
}
