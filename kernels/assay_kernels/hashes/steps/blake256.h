// BLAKE-256 with its standard 14 rounds.
#pragma once

#include "chain/step.h"
#include "primitives/blake256.h"
#include "primitives/sha256.h"  // for the initial state, which the two share
#include "primitives/unrolling.h"

INLINE void blake256(w32 x[], int size) {
    const int last = size / 64;
    w32 state[8], m[16];
    sha256_start(state);
    UNROLL_ON_GPU for (int block = 0; block <= last; block++) {
        UNROLL for (int i = 0; i < 16; i++) m[i] = swap32(padded32(x, size, 16 * block + i, 0x80));
        if (block == last) {
            m[13] |= 1;
            m[15] = splat32(8 * size);
        }
        // A block that is all padding counts no bytes.
        const u32 counted = block < last ? 64 : size == 64 ? 0 : size;
        blake256_compress(state, m, counted, 14, FULLY_UNROLLED);
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = swap32(state[i]);
}

STEP(w32, blake256)
