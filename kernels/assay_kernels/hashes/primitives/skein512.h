// Skein-512-512, version 1.3, with no key.
#pragma once

#include "primitives/threefish.h"

// Replaces a message of 64 bytes with its digest.
INLINE void skein512(w64 x[8]) {
    w64 chain[16], block[8];
    UNROLL for (int i = 0; i < 8; i++) {
        chain[i] = splat64(SKEIN_IV[i]);
        block[i] = x[i];
    }
    threefish(block, chain, 64, SKEIN_MESSAGE);
    UNROLL for (int i = 0; i < 8; i++) {
        chain[i] = block[i] ^ x[i];
        x[i] = splat64(0);
    }
    threefish(x, chain, 8, SKEIN_OUTPUT);
}
