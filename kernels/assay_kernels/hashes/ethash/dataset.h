// What Ethash and KawPow share. A hash reads 64 rows of the dataset. A row is a few items, and an
// item is made from hundreds of the cache's items, its parents.
#pragma once

#include "ethash/scalars.h"

#define ITEM_WORDS 16
#define ROW_READS 64
#define MIX_WORDS 8

// The header's hash and the nonce. After them come the epoch's two numbers and the height.
#define INPUT_WORDS 10
#define NONCE_WORD 8
#define HEIGHT_WORD 12

typedef struct {
    u32 words[HEIGHT_WORD + 1];
} EpochHeader;

typedef struct {
    u32 digest[DIGEST_SIZE / 4];
    u32 mix[MIX_WORDS];
} Proof;

INLINE void hash_item(u32 item[ITEM_WORDS]) { keccak_words(item, ITEM_WORDS, item, ITEM_WORDS); }

INLINE void start_item(u32 item[ITEM_WORDS], GLOBAL const u32 *cache, Modulus items, u32 index) {
    GLOBAL const u32 *first = cache + reduce(index, items) * ITEM_WORDS;
    UNROLL for (int i = 0; i < ITEM_WORDS; i++) item[i] = first[i];
    item[0] ^= index;
    hash_item(item);
}

// `word` is word `turn % ITEM_WORDS` of the item as it stands.
INLINE GLOBAL const u32 *parent_of(GLOBAL const u32 *cache, Modulus items, u32 index, u32 turn,
                                   u32 word) {
    return cache + reduce(fnv1(index ^ turn, word), items) * ITEM_WORDS;
}
