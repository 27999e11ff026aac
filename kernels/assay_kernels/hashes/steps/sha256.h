// SHA-256.
#pragma once

#include "chain/step.h"
#include "primitives/sha256.h"

INLINE void sha256(w32 x[], int size) {
    const int last = size / 64;
    w32 state[8], w[16];
    sha256_start(state);
    for (int block = 0; block <= last; block++) {
        UNROLL for (int i = 0; i < 16; i++) w[i] = swap32(padded32(x, size, 16 * block + i, 0x80));
        if (block == last) w[15] = splat32(8 * size);
        sha256_compress(state, w);
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = swap32(state[i]);
}

STEP(w32, sha256)
