// BLAKE-256, the SHA-3 finalist, with no salt. The variant is the number of rounds.
#pragma once

#include "primitives/blake256.h"

#define WORD_BITS 32

typedef struct {
    w32 state[8], tail[3];
} Midstate;

INLINE void begin(Midstate *midstate, const w32 header[20], u32 rounds, bool unrolled) {
    w32 m[16];
    UNROLL for (int i = 0; i < 16; i++) m[i] = swap32(header[i]);
    sha256_start(midstate->state);
    blake256_compress(midstate->state, m, 64, rounds, unrolled);
    UNROLL for (int i = 0; i < 3; i++) midstate->tail[i] = swap32(header[16 + i]);
}

INLINE void finish(w32 digest[8], const Midstate *midstate, w32 nonce, u32 rounds, bool unrolled) {
    w32 m[16];
    UNROLL for (int i = 0; i < 3; i++) m[i] = midstate->tail[i];
    m[3] = swap32(nonce);
    sha256_pad(m, 4, HEADER_SIZE);
    m[13] = splat32(1);  // the one bit by which BLAKE's padding differs
    UNROLL for (int i = 0; i < 8; i++) digest[i] = midstate->state[i];
    blake256_compress(digest, m, HEADER_SIZE, rounds, unrolled);
    UNROLL for (int i = 0; i < 8; i++) digest[i] = swap32(digest[i]);
}

INLINE void hash_header(w32 digest[8], const w32 header[20], u32 rounds) {
    Midstate midstate;
    begin(&midstate, header, rounds, false);
    finish(digest, &midstate, header[19], rounds, false);
}

INLINE void scan_start(Midstate *midstate, const w32 header[20], u32 rounds) {
    begin(midstate, header, rounds, LANES32 == 1);  // a GPU cannot index its registers
}

// The compiler lifts the steps before the nonce out of the loop, and drops most of the last round.
INLINE w32 scan_top(const Midstate *midstate, w32 nonce, u32 rounds) {
    w32 digest[8];
    finish(digest, midstate, nonce, rounds, IS_CONSTANT(rounds));
    return digest[7];
}
