// The rounds of ChaCha20.
#pragma once

#include "primitives/blake_schedule.h"  // for the quartets, which BLAKE took from ChaCha

TABLE u8 CHACHA_ROTATIONS[4] = {16, 12, 8, 7};

// Two quarter-rounds, interleaved. One alone leaves a CPU waiting, and four run out of registers.
INLINE void chacha_quarter_rounds(w32 x[16], int first) {
    UNROLL for (int step = 0; step < 4; step++) {
        UNROLL for (int i = 0; i < 2; i++) {
            CONSTANT u8 *at = BLAKE_QUARTETS[first + i];
            const int sum = at[step % 2 ? 2 : 0], term = at[step % 2 ? 3 : 1];
            const int rotated = at[step % 2 ? 1 : 3];
            x[sum] += x[term];
            x[rotated] = rotl32(x[rotated] ^ x[sum], CHACHA_ROTATIONS[step]);
        }
    }
}

// `rounds` is even.
INLINE void chacha_rounds(w32 x[16], int rounds) {
    UNROLL for (int done = 0; done < 4 * rounds; done += 2) chacha_quarter_rounds(x, done % 8);
}
