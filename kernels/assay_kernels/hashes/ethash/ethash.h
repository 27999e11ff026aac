// Ethash's steps. Its state is as long as a row, and begins as the seed twice over.
#pragma once

#include "ethash/dataset.h"

#define ETHASH_PARENTS 256
#define ETHASH_ROW_WORDS 32
#define ETHASH_SEED_WORDS 16

INLINE void ethash_seed(u32 seed[ETHASH_SEED_WORDS], const u32 input[INPUT_WORDS]) {
    keccak_words(seed, ETHASH_SEED_WORDS, input, INPUT_WORDS);
}

// `word` is word `read % ETHASH_ROW_WORDS` of the state.
INLINE u32 ethash_row(Modulus rows, u32 first_seed_word, u32 read, u32 word) {
    return reduce(fnv1(read ^ first_seed_word, word), rows);
}

// Four words of the state give one of the mix.
INLINE u32 ethash_fold(const u32 state[4]) {
    return fnv1(fnv1(fnv1(state[0], state[1]), state[2]), state[3]);
}

INLINE void ethash_digest(Proof *proof, const u32 seed[ETHASH_SEED_WORDS]) {
    u32 message[ETHASH_SEED_WORDS + MIX_WORDS];
    UNROLL for (int i = 0; i < ETHASH_SEED_WORDS; i++) message[i] = seed[i];
    UNROLL for (int i = 0; i < MIX_WORDS; i++) message[ETHASH_SEED_WORDS + i] = proof->mix[i];
    keccak_words(proof->digest, DIGEST_SIZE / 4, message, ETHASH_SEED_WORDS + MIX_WORDS);
}
