// BLAKE2s (RFC 7693), unkeyed, with a 32-byte digest.
#pragma once

#include "nvidia/words.h"
#include "primitives/blake_schedule.h"
#include "primitives/sha256.h"  // for the initial state, which the two share

#define BLAKE2S_ROUNDS 10
#define BLAKE2S_BLOCK_SIZE 64

INLINE void blake2s_start(w32 state[8]) {
    sha256_start(state);
    state[0] ^= 0x01010000 | DIGEST_SIZE;  // fanout and depth of 1, and no key
}

// BLAKE3 takes the same steps, with a `schedule` of its own.
INLINE void blake2s_mix(w32 v[16], const w32 *m, int words, CONSTANT u8 schedule[][16], int round,
                        int step) {
    CONSTANT u8 *at = BLAKE_QUARTETS[step], *order = schedule[round] + 2 * step;
    const int level = round == 0 && step < 4 ? PLAIN : 1;  // most of these precede the nonce
    const int swap_level = round == 0 ? PLAIN : 1 + step % 4 * 2 + step / 4;  // spread evenly
    w32 a = v[at[0]], b = v[at[1]], c = v[at[2]], d = v[at[3]];
    UNROLL for (int side = 0; side < 2; side++) {
        if (order[side] < words) a = add32(a, m[order[side]], round == 0 ? PLAIN : 2);
        a = add32(b, a, level);
        d = side ? rotr32(d ^ a, 8) : swap_halves32(d ^ a, swap_level);
        c = add32(d, c, level);
        b = rotr32(b ^ c, side ? 7 : 12);
    }
    v[at[0]] = a, v[at[1]] = b, v[at[2]] = c, v[at[3]] = d;
}

// The block is the `words` words of `m`, and then zeros. `size` counts the message's bytes up to
// the end of this block.
INLINE void blake2s_compress(w32 state[8], const w32 *m, int words, u32 size, bool last) {
    w32 v[16];
    UNROLL for (int i = 0; i < 8; i++) v[i] = state[i], v[8 + i] = splat32(SHA256_IV[i]);
    v[12] ^= size;
    if (last) v[14] = ~v[14];
    UNROLL for (int round = 0; round < BLAKE2S_ROUNDS; round++) {
        UNROLL for (int step = 0; step < 8; step++)
            blake2s_mix(v, m, words, BLAKE_SIGMA, round, step);
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] ^= v[i] ^ v[8 + i];
}
