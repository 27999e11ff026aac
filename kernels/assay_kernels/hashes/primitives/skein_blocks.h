// Skein-512 (version 1.3, with no key) as a step of a chain. The digest's size is in the `iv`.
#pragma once

#include "chain/step.h"
#include "primitives/threefish.h"

// The message's one or two blocks are followed by the output's, which is all zeros.
INLINE void skein_blocks(w64 x[], int size, CONSTANT u64 iv[8]) {
    const int output = (size + 63) / 64;
    w64 chain[16], block[8];
    UNROLL for (int i = 0; i < 8; i++) chain[i] = splat64(iv[i]);
    UNROLL_ON_GPU for (int number = 0; number <= output; number++) {
        const bool is_last = number == output - 1;
        const u64 unmarked = (number ? SKEIN_FIRST : 0) | (is_last ? 0 : SKEIN_LAST);
        UNROLL for (int i = 0; i < 8; i++) block[i] = padded64(x, size, 8 * number + i, 0);
        threefish(block, chain, number == output ? 8 : is_last ? size : 64,
                  number == output ? SKEIN_OUTPUT : SKEIN_MESSAGE & ~unmarked);
        UNROLL for (int i = 0; i < 8; i++)
            chain[i] = block[i] ^ padded64(x, size, 8 * number + i, 0);
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = chain[i];
}
