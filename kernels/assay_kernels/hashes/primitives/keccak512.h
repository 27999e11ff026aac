// Keccak-512: 24 rounds at a rate of 72 bytes.
#pragma once

#include "primitives/keccak.h"

// Replaces a message of 64 bytes with its digest.
INLINE void keccak512(w64 x[8], u64 padding) {
    w64 state[25];
    UNROLL for (int i = 0; i < 25; i++) state[i] = i < 8 ? x[i] : splat64(0);
    state[8] = splat64(padding | (u64)1 << 63);
    keccak_permute(state);
    UNROLL for (int i = 0; i < 8; i++) x[i] = state[i];
}
