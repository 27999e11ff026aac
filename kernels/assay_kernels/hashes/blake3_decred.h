// BLAKE3 of Decred's header, whose nonce is in the last of three blocks.
#pragma once

#define INPUT_SIZE 180
#include "primitives/blake3.h"
#include "primitives/inlining.h"

#define WORD_BITS 32
#define TAIL_WORDS 13
#define NONCE_WORD 3  // of the tail

typedef struct {
    w32 state[8], tail[TAIL_WORDS];
} Midstate;

INLINE_ON_GPU void absorb_block(w32 state[8], const w32 m[16], u32 flags) {
    blake3_compress(state, m, BLAKE3_BLOCK_SIZE, flags);
}

INLINE void scan_start(Midstate *midstate, const w32 header[45], u32 variant) {
    sha256_start(midstate->state);
    absorb_block(midstate->state, header, BLAKE3_CHUNK_START);
    absorb_block(midstate->state, header + 16, 0);
    UNROLL for (int i = 0; i < TAIL_WORDS; i++) midstate->tail[i] = header[32 + i];
}

INLINE void finish(w32 digest[8], const Midstate *midstate, w32 nonce) {
    w32 m[TAIL_WORDS];
    UNROLL for (int i = 0; i < TAIL_WORDS; i++) m[i] = i == NONCE_WORD ? nonce : midstate->tail[i];
    UNROLL for (int i = 0; i < 8; i++) digest[i] = midstate->state[i];
    blake3_compress(digest, m, 4 * TAIL_WORDS, BLAKE3_CHUNK_END | BLAKE3_ROOT);
}

INLINE void hash_header(w32 digest[8], const w32 header[45], u32 variant) {
    Midstate midstate;
    scan_start(&midstate, header, variant);
    finish(digest, &midstate, midstate.tail[NONCE_WORD]);
}

// The compiler lifts the steps before the nonce out of the loop, and drops most of the last round.
INLINE w32 scan_top(const Midstate *midstate, w32 nonce, u32 variant) {
    w32 digest[8];
    finish(digest, midstate, nonce);
    return digest[7];
}
