// Names for the word size that a hash has chosen with WORD_BITS.
#pragma once

#include "common/words.h"

#if WORD_BITS == 32
typedef w32 word;
#define LANES LANES32
#define LANE LANE32
#define splat splat32
#define gather gather32
#define scatter scatter32
#else
typedef w64 word;
#define LANES LANES64
#define LANE LANE64
#define splat splat64
#define gather gather64
#define scatter scatter64
#endif

#define WORD_SIZE (WORD_BITS / 8)
#define HEADER_WORDS (INPUT_SIZE / WORD_SIZE)
#define DIGEST_WORDS (DIGEST_SIZE / WORD_SIZE)

INLINE word lane_numbers(void) {
    word numbers = splat(0);
    UNROLL for (int lane = 1; lane < LANES; lane++) LANE(numbers, lane) = lane;
    return numbers;
}

// Hashes as many of `count` headers as a word has lanes.
INLINE void hash_one_word(GLOBAL const u8 *headers, GLOBAL u8 *digests, size_t count, u32 variant) {
    word header[HEADER_WORDS], digest[DIGEST_WORDS];
    for (int i = 0; i < HEADER_WORDS; i++)
        header[i] = gather(headers + i * WORD_SIZE, INPUT_SIZE, count);
    hash_header(digest, header, variant);
    for (int i = 0; i < DIGEST_WORDS; i++)
        scatter(digests + i * WORD_SIZE, DIGEST_SIZE, count, digest[i]);
}
