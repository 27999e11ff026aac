// SHA-256 (FIPS 180-4).
#pragma once

#include "common/words.h"

TABLE u32 SHA256_IV[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

TABLE u32 SHA256_K[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

INLINE void sha256_start(w32 state[8]) {
    UNROLL for (int i = 0; i < 8; i++) state[i] = splat32(SHA256_IV[i]);
}

// Makes word `step` of the schedule, in the place of the one sixteen before it.
INLINE void sha256_expand(w32 w[16], int step) {
    const w32 x = w[(step + 1) % 16], y = w[(step + 14) % 16];
    const int level = step < 32 ? PLAIN : 1;  // early words are partly constant
    const w32 s0 = rotr32(x, 7) ^ rotr32(x, 18) ^ x >> 3;
    const w32 s1 = rotr32(y, 17) ^ rotr32(y, 19) ^ y >> 10;
    const w32 older = add32(w[(step + 9) % 16], w[step % 16], level);
    w[step % 16] = add32(s1, add32(s0, older, level), level);
}

// The eight variables stay in place and their names move, coming round every eight steps.
INLINE void sha256_step(w32 v[8], w32 input, int step) {
#define V(name) v[(64 + name - step) % 8]
    const w32 a = V(0), e = V(4);
    const w32 s0 = rotr32(a, 2) ^ rotr32(a, 13) ^ rotr32(a, 22);
    const w32 s1 = rotr32(e, 6) ^ rotr32(e, 11) ^ rotr32(e, 25);
    const int level = step < 4 ? PLAIN : 1;  // and so are the early steps
    w32 t = add32(V(7), input, 2 * level);
    t = add32(s1, add32(choose32(e, V(5), V(6)), t, level), level);
    V(3) = add32(t, V(3), level);
    V(7) = add32(s0, add32(majority32(a, V(1), V(2)), t, level), level);
#undef V
}

// Short code, for where it is used many times over. Every compression overwrites its block.
static inline void sha256_compress(w32 state[8], w32 w[16]) {
    w32 v[8];
    UNROLL for (int i = 0; i < 8; i++) v[i] = state[i];
    NO_UNROLL for (int first = 0; first < 64; first += 16) {
        if (first) {
            UNROLL for (int i = 0; i < 16; i++) sha256_expand(w, i);
        }
        UNROLL for (int i = 0; i < 16; i++) sha256_step(v, w[i] + SHA256_K[first + i], i);
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] += v[i];
}

// Four times the code, so that the compiler folds constant words and drops unused results. If the
// whole block is constant, every word of the schedule is made as an early one is, and so folds too.
INLINE void sha256_unrolled(w32 state[8], w32 w[16], bool constant_block) {
#if COMPACT_SHA256
    sha256_compress(state, w);
#else
    w32 v[8];
    UNROLL for (int i = 0; i < 8; i++) v[i] = state[i];
    UNROLL for (int step = 0; step < 64; step++) {
        if (step >= 16) sha256_expand(w, constant_block ? step % 16 : step);
        sha256_step(v, w[step % 16] + SHA256_K[step], step);
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] += v[i];
#endif
}

INLINE void sha256_compress_unrolled(w32 state[8], w32 w[16]) { sha256_unrolled(state, w, false); }

// Fills the block from word `used` on, to end a message of `size` bytes.
INLINE void sha256_pad(w32 w[16], int used, u32 size) {
    UNROLL for (int i = 0; i < 15; i++)
        if (i >= used) w[i] = splat32(i == used ? 0x80000000 : 0);
    w[15] = splat32(8 * size);
}

// Ends a message of `size` bytes that has filled its last block.
INLINE void sha256_compress_padding(w32 state[8], u32 size) {
    w32 w[16];
    sha256_pad(w, 0, size);
    sha256_unrolled(state, w, true);
}

// Moves a digest into a block of its own, and starts the state afresh.
INLINE void sha256_restart(w32 state[8], w32 w[16]) {
    UNROLL for (int i = 0; i < 8; i++) w[i] = state[i];
    sha256_pad(w, 8, DIGEST_SIZE);
    sha256_start(state);
}

INLINE void sha256_again(w32 state[8]) {
    w32 w[16];
    sha256_restart(state, w);
    sha256_compress(state, w);
}

// The state after the first 64 bytes of a header.
INLINE void sha256_midstate(w32 state[8], const w32 header[20]) {
    w32 w[16];
    UNROLL for (int i = 0; i < 16; i++) w[i] = swap32(header[i]);
    sha256_start(state);
    sha256_compress(state, w);
}

INLINE void sha256_header(w32 state[8], const w32 header[20]) {
    w32 w[16];
    sha256_midstate(state, header);
    UNROLL for (int i = 0; i < 4; i++) w[i] = swap32(header[16 + i]);
    sha256_pad(w, 4, HEADER_SIZE);
    sha256_compress(state, w);
}
