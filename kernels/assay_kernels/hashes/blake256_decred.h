// BLAKE-256 of Decred's header, which was its proof of work before BLAKE3. Only a miner's mistake
// calls for it now, so the rounds stay in a loop, which compiles quickly.
#pragma once

#define INPUT_SIZE 180
#include "primitives/blake256.h"

#define WORD_BITS 32
#define ROUNDS 14
#define TAIL_WORDS 13
#define NONCE_WORD 3  // of the tail

typedef struct {
    w32 state[8], tail[TAIL_WORDS];
} Midstate;

static inline void absorb_block(w32 state[8], const w32 words[16], u32 size) {
    w32 m[16];
    UNROLL for (int i = 0; i < 16; i++) m[i] = swap32(words[i]);
    blake256_compress(state, m, size, ROUNDS, false);
}

INLINE void scan_start(Midstate *midstate, const w32 header[45], u32 variant) {
    sha256_start(midstate->state);
    absorb_block(midstate->state, header, 64);
    absorb_block(midstate->state, header + 16, 128);
    UNROLL for (int i = 0; i < TAIL_WORDS; i++) midstate->tail[i] = header[32 + i];
}

INLINE void finish(w32 digest[8], const Midstate *midstate, w32 nonce) {
    w32 m[16];
    UNROLL for (int i = 0; i < TAIL_WORDS; i++) m[i] = i == NONCE_WORD ? nonce : midstate->tail[i];
    m[13] = swap32(splat32(0x80000001));  // the padding's first bit and its last
    m[14] = splat32(0);
    m[15] = swap32(splat32(8 * INPUT_SIZE));
    UNROLL for (int i = 0; i < 8; i++) digest[i] = midstate->state[i];
    absorb_block(digest, m, INPUT_SIZE);
    UNROLL for (int i = 0; i < 8; i++) digest[i] = swap32(digest[i]);
}

INLINE void hash_header(w32 digest[8], const w32 header[45], u32 variant) {
    Midstate midstate;
    scan_start(&midstate, header, variant);
    finish(digest, &midstate, midstate.tail[NONCE_WORD]);
}

INLINE w32 scan_top(const Midstate *midstate, w32 nonce, u32 variant) {
    w32 digest[8];
    finish(digest, midstate, nonce);
    return digest[7];
}
