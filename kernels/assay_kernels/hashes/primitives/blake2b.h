// BLAKE2b (RFC 7693), unkeyed, with a 32-byte digest.
#pragma once

#include "primitives/blake_schedule.h"

#define BLAKE2B_BLOCK_SIZE 128

TABLE u64 BLAKE2B_IV[8] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
};

INLINE void blake2b_start(w64 state[8]) {
    UNROLL for (int i = 0; i < 8; i++) state[i] = splat64(BLAKE2B_IV[i]);
    state[0] ^= splat64(0x01010000 | DIGEST_SIZE);  // fanout and depth of 1, and no key
}

INLINE void blake2b_mix(w64 v[16], const w64 m[16], int round, int step) {
    CONSTANT u8 *at = BLAKE_QUARTETS[step], *order = BLAKE_SIGMA[round % 10] + 2 * step;
    w64 a = v[at[0]], b = v[at[1]], c = v[at[2]], d = v[at[3]];
    UNROLL for (int side = 0; side < 2; side++) {
        a = a + m[order[side]] + b;
        d = rotr64(d ^ a, side ? 16 : 32);
        c += d;
        b = rotr64(b ^ c, side ? 63 : 24);
    }
    v[at[0]] = a, v[at[1]] = b, v[at[2]] = c, v[at[3]] = d;
}

// `size` counts the message's bytes up to the end of this block.
INLINE void blake2b_compress(w64 state[8], const w64 m[16], u64 size, bool last) {
    w64 v[16];
    UNROLL for (int i = 0; i < 8; i++) v[i] = state[i], v[8 + i] = splat64(BLAKE2B_IV[i]);
    v[12] ^= splat64(size);
    if (last) v[14] = ~v[14];
    UNROLL for (int round = 0; round < 12; round++) {
        UNROLL for (int step = 0; step < 8; step++) blake2b_mix(v, m, round, step);
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] ^= v[i] ^ v[8 + i];
}
