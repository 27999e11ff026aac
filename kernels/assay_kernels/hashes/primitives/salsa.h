// The rounds of Salsa20.
#pragma once

#include "common/words.h"

// The four words that each quarter-round mixes: columns, then rows.
TABLE u8 SALSA_QUARTETS[2][4][4] = {
    {{0, 4, 8, 12}, {5, 9, 13, 1}, {10, 14, 2, 6}, {15, 3, 7, 11}},
    {{0, 1, 2, 3}, {5, 6, 7, 4}, {10, 11, 8, 9}, {15, 12, 13, 14}},
};
TABLE u8 SALSA_ROTATIONS[4] = {7, 9, 13, 18};

// Two quarter-rounds, interleaved. One alone leaves a CPU waiting, and four run out of registers.
INLINE void salsa_quarter_rounds(w32 x[16], int round, int first) {
    UNROLL for (int step = 0; step < 4; step++) {
        UNROLL for (int i = 0; i < 2; i++) {
            CONSTANT u8 *at = SALSA_QUARTETS[round % 2][first + i];
            const w32 sum = x[at[step]] + x[at[(step + 3) % 4]];
            x[at[(step + 1) % 4]] ^= rotl32(sum, SALSA_ROTATIONS[step]);
        }
    }
}

// `rounds` is even.
INLINE void salsa_rounds(w32 x[16], int rounds) {
    UNROLL for (int round = 0; round < rounds; round++) {
        salsa_quarter_rounds(x, round, 0);
        salsa_quarter_rounds(x, round, 2);
    }
}
