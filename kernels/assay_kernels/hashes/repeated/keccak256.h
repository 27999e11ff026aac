// Keccak-256 of a header and then of each digest, PASSES times in all, with the given PADDING.
#pragma once

#include "nvidia/words.h"
#include "primitives/keccak.h"

#define WORD_BITS 64
#define BLOCK_WORDS 17

// A header is one block. The compiler lifts half of the first round out of a scan's loop.
typedef struct {
    w64 header[10];
} Midstate;

// Replaces a message of `words` words with its digest.
INLINE void keccak256(w64 *x, int words) {
    w64 state[25];
    UNROLL for (int i = 0; i < 25; i++) state[i] = i < words ? x[i] : splat64(0);
    state[words] = splat64(PADDING);
    state[BLOCK_WORDS - 1] = splat64((u64)1 << 63);
    keccak_permute_peeled(state);
    UNROLL for (int i = 0; i < 4; i++) x[i] = state[i];
}

INLINE void hash_with_nonce(w64 digest[4], const w64 header[10], w64 nonce) {
    w64 x[10];
    UNROLL for (int i = 0; i < 10; i++) x[i] = header[i];
    x[9] ^= nonce << 32;
    keccak256(x, 10);
    UNROLL for (int pass = 1; pass < PASSES; pass++) keccak256(x, 4);
    UNROLL for (int i = 0; i < 4; i++) digest[i] = x[i];
}

INLINE void hash_header(w64 digest[4], const w64 header[10], u32 variant) {
    hash_with_nonce(digest, header, splat64(0));
}

INLINE void scan_start(Midstate *midstate, const w64 header[10], u32 variant) {
    UNROLL for (int i = 0; i < 10; i++) midstate->header[i] = header[i];
}

INLINE w64 scan_top(const Midstate *midstate, w64 nonce, u32 variant) {
    w64 digest[4];
    keep_in_step();
    hash_with_nonce(digest, midstate->header, nonce);
    return digest[3] >> 32;
}
