// Keccak and SHA-3 as steps of a chain.
#pragma once

// A step may share its kernel, and so the instruction cache.
#define KECCAK_UNROLL NO_UNROLL

#include "chain/step.h"
#include "primitives/keccak.h"

INLINE void keccak_sponge(w64 x[], int size, int digest_words, u64 padding) {
    const int rate = 25 - 2 * digest_words, last = size / (8 * rate);
    w64 state[25];
    UNROLL for (int i = 0; i < 25; i++)
        state[i] = i < rate ? padded64(x, size, i, padding) : splat64(0);
    NO_UNROLL for (int block = 0; block <= last; block++) {
        if (block) {
            UNROLL for (int i = 0; i < rate; i++) state[i] ^= padded64(x, size, rate + i, padding);
        }
        if (block == last) state[rate - 1] ^= (u64)1 << 63;
        if (FULLY_UNROLLED) keccak_permute_peeled(state);
        else keccak_permute(state);
    }
    UNROLL for (int i = 0; i < digest_words; i++) x[i] = state[i];
}
