// Zcash's header with its solution. The digest is double SHA-256 of both, and the witness says what
// is wrong with the solution. The variant chooses a personalisation.
#pragma once

#define INPUT_SIZE 1487
#define WITNESS_SIZE 1
#include "equihash/solution.h"
#include "primitives/sha256.h"

#define RESULT_SIZE (DIGEST_SIZE + WITNESS_SIZE)
#define PADDED_SIZE 1536

INLINE u32 padded_word(GLOBAL const u8 *header, u32 at) {
    if (at + 4 <= INPUT_SIZE) return big_endian32(header + at);
    if (at < INPUT_SIZE) return big_endian32(header + INPUT_SIZE - 4) << 8 | 0x80;  // three bytes
    return at + 4 == PADDED_SIZE ? 8 * INPUT_SIZE : 0;
}

// Writes the digests of as many of `count` headers as a word has lanes.
INLINE void write_digests(GLOBAL const u8 *headers, GLOBAL u8 *results, size_t count) {
    const u32 lanes = count < LANES32 ? count : LANES32;
    w32 state[8], w[16];
    sha256_start(state);
    NO_UNROLL for (u32 at = 0; at < PADDED_SIZE; at += 64) {
        UNROLL for (int i = 0; i < 16; i++) w[i] = splat32(0);
        for (u32 lane = 0; lane < lanes; lane++) {
            UNROLL for (int i = 0; i < 16; i++)
                LANE32(w[i], lane) = padded_word(headers + lane * INPUT_SIZE, at + 4 * i);
        }
        sha256_compress(state, w);
    }
    sha256_again(state);
    for (u32 lane = 0; lane < lanes; lane++) {
        UNROLL for (int i = 0; i < DIGEST_SIZE; i++)
            results[lane * RESULT_SIZE + i] = LANE32(state[i / 4], lane) >> (24 - i % 4 * 8);
    }
}
