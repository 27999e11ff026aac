// SHA-256 of a header and then of each digest, PASSES times in all.
#pragma once

#include "primitives/sha256.h"

// Later passes can share one copy of the code, which then fits the instruction cache, at the price
// of taking the last three steps.
#if SHARED_PASS
#define UNROLL_PASSES NO_UNROLL
#else
#define UNROLL_PASSES UNROLL
#endif

#define WORD_BITS 32

typedef struct {
    w32 state[8], tail[3];
} Midstate;

INLINE void hash_header(w32 digest[8], const w32 header[20], u32 variant) {
    sha256_header(digest, header);
    for (int pass = 1; pass < PASSES; pass++) sha256_again(digest);
    UNROLL for (int i = 0; i < 8; i++) digest[i] = swap32(digest[i]);
}

INLINE void scan_start(Midstate *midstate, const w32 header[20], u32 variant) {
    sha256_midstate(midstate->state, header);
    UNROLL for (int i = 0; i < 3; i++) midstate->tail[i] = swap32(header[16 + i]);
}

// The compiler lifts the three steps before the nonce out of the loop, and drops the last three.
INLINE w32 scan_top(const Midstate *midstate, w32 nonce, u32 variant) {
    w32 state[8], w[16];
    UNROLL for (int i = 0; i < 8; i++) state[i] = midstate->state[i];
    UNROLL for (int i = 0; i < 3; i++) w[i] = midstate->tail[i];
    w[3] = swap32(nonce);
    sha256_pad(w, 4, HEADER_SIZE);
    sha256_compress_unrolled(state, w);
    UNROLL_PASSES for (int pass = 1; pass < PASSES; pass++) {
        sha256_restart(state, w);
        sha256_compress_unrolled(state, w);
    }
    return swap32(state[7]);
}
