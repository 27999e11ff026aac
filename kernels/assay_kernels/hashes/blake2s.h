// BLAKE2s-256.
#pragma once

#include "primitives/blake2s.h"

#define WORD_BITS 32

typedef struct {
    w32 state[8], tail[3];
} Midstate;

INLINE void begin(Midstate *midstate, const w32 header[20]) {
    blake2s_start(midstate->state);
    blake2s_compress(midstate->state, header, 16, BLAKE2S_BLOCK_SIZE, false);
    UNROLL for (int i = 0; i < 3; i++) midstate->tail[i] = header[16 + i];
}

INLINE void finish(w32 digest[8], const Midstate *midstate, w32 nonce) {
    const w32 m[4] = {midstate->tail[0], midstate->tail[1], midstate->tail[2], nonce};
    UNROLL for (int i = 0; i < 8; i++) digest[i] = midstate->state[i];
    blake2s_compress(digest, m, 4, HEADER_SIZE, true);
}

INLINE void hash_header(w32 digest[8], const w32 header[20], u32 variant) {
    Midstate midstate;
    begin(&midstate, header);
    finish(digest, &midstate, header[19]);
}

INLINE void scan_start(Midstate *midstate, const w32 header[20], u32 variant) {
    begin(midstate, header);
}

// The compiler lifts the steps before the nonce out of the loop, and drops most of the last round.
INLINE w32 scan_top(const Midstate *midstate, w32 nonce, u32 variant) {
    w32 digest[8];
    finish(digest, midstate, nonce);
    return digest[7];
}
