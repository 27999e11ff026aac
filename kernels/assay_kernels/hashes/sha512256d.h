// SHA-512/256, twice. That is SHA-512 from another initial state, cut to 32 bytes.
#pragma once

#include "nvidia/words.h"
#include "primitives/sha512.h"

#define WORD_BITS 64
#define NONCE_WORD 9

TABLE u64 SHA512_256_IV[8] = {
    0x22312194fc2bf72c, 0x9f555fa3c84c64c2, 0x2393b86b6f53b151, 0x963877195940eabd,
    0x96283ee2a88effe3, 0xbe5e1e2553863992, 0x2b0199fc2c85b8aa, 0x0eb72ddc81c52ca2,
};

// A header is one block. The compiler lifts the nine steps before the nonce out of a scan's loop.
typedef struct {
    w64 block[10];
} Midstate;

// Starts the state afresh, and pads a message of `words` words.
INLINE void start(w64 state[8], w64 w[16], int words) {
    UNROLL for (int i = 0; i < 8; i++) state[i] = splat64(SHA512_256_IV[i]);
    UNROLL for (int i = 0; i < 15; i++)
        if (i >= words) w[i] = splat64(i == words ? (u64)1 << 63 : 0);
    w[15] = splat64(64 * words);
}

INLINE void hash_header(w64 digest[4], const w64 header[10], u32 variant) {
    w64 state[8], w[16];
    UNROLL for (int i = 0; i < 10; i++) w[i] = swap64(header[i]);
    NO_UNROLL for (int pass = 0; pass < 2; pass++) {
        start(state, w, pass ? 4 : 10);
        sha512_compress(state, w);
        UNROLL for (int i = 0; i < 4; i++) w[i] = state[i];
    }
    UNROLL for (int i = 0; i < 4; i++) digest[i] = swap64(w[i]);
}

INLINE void scan_start(Midstate *midstate, const w64 header[10], u32 variant) {
    UNROLL for (int i = 0; i < 10; i++) midstate->block[i] = swap64(header[i]);
}

INLINE w64 scan_top(const Midstate *midstate, w64 nonce, u32 variant) {
    w64 state[8], w[16];
    UNROLL for (int i = 0; i < 10; i++) w[i] = midstate->block[i];
    keep_in_step();
    w[NONCE_WORD] |= swap64(nonce << 32);
    start(state, w, 10);
    sha512_compress_peeled(state, w);
    UNROLL for (int i = 0; i < 4; i++) w[i] = state[i];
    start(state, w, 4);
    sha512_compress_peeled(state, w);
    return swap64(state[3]) >> 32;
}
