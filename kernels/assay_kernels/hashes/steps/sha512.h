// SHA-512.
#pragma once

#include "chain/step.h"
#include "primitives/sha512.h"

INLINE void sha512(w64 x[], int size) {
    w64 state[8], w[16];
    UNROLL for (int i = 0; i < 8; i++) state[i] = splat64(SHA512_IV[i]);
    UNROLL for (int i = 0; i < 15; i++) w[i] = swap64(padded64(x, size, i, 0x80));
    w[15] = splat64(8 * size);
    sha512_compress(state, w);
    UNROLL for (int i = 0; i < 8; i++) x[i] = swap64(state[i]);
}

STEP(w64, sha512)
