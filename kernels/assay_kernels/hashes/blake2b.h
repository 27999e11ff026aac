// BLAKE2b-256 of a Sia header, whose nonce is at offset 32 and whose digest is big-endian.
#pragma once

#include "primitives/blake2b.h"

#define WORD_BITS 64
#define NONCE_WORD 4

// A header is one block. The compiler lifts the steps that precede the nonce out of a scan's loop.
typedef struct {
    w64 header[10];
} Midstate;

INLINE void hash_with_nonce(w64 state[8], const w64 header[10], w64 nonce) {
    w64 m[16];
    UNROLL for (int i = 0; i < 16; i++) m[i] = i < 10 ? header[i] : splat64(0);
    m[NONCE_WORD] |= nonce;
    blake2b_start(state);
    blake2b_compress(state, m, HEADER_SIZE, true);
}

INLINE void hash_header(w64 digest[4], const w64 header[10], u32 variant) {
    w64 state[8];
    hash_with_nonce(state, header, splat64(0));
    UNROLL for (int i = 0; i < 4; i++) digest[i] = state[i];
}

INLINE void scan_start(Midstate *midstate, const w64 header[10], u32 variant) {
    UNROLL for (int i = 0; i < 10; i++) midstate->header[i] = header[i];
}

INLINE w64 scan_top(const Midstate *midstate, w64 nonce, u32 variant) {
    w64 state[8];
    hash_with_nonce(state, midstate->header, nonce);
    return swap64(state[0]) >> 32;
}
