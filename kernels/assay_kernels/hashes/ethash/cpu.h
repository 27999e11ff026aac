// The CPU has no dataset, and makes each row from the cache when it is read. Every parent is a
// miss in the processor's caches whose address depends on the one before, so the only way to go
// faster is to wait for many items' parents at once.
#pragma once

#include "ethash/ethash.h"
#include "ethash/kawpow.h"

#define ITEMS_AT_ONCE 32  // about as many misses as a core can have pending
#define ETHASH_AT_ONCE (ITEMS_AT_ONCE * ITEM_WORDS / ETHASH_ROW_WORDS)
#define KAWPOW_AT_ONCE (ITEMS_AT_ONCE * ITEM_WORDS / KAWPOW_ROW_WORDS)
#define CACHE_PASSES 4

typedef u32 HalfItem __attribute__((vector_size(2 * ITEM_WORDS), aligned(4)));

typedef struct {
    u32 *words;
    Modulus items;
} Cache;

INLINE const u32 *picked_item(Cache cache, u32 word) {
    return cache.words + reduce(word, cache.items) * ITEM_WORDS;
}

// The first pass hashes the seed over and over, and each of the others stirs the items.
INLINE void fill_cache(Cache cache, const u32 seed[8], u32 pass, u32 first, u32 end) {
    for (u32 index = first; index < end; index++) {
        u32 *item = cache.words + index * ITEM_WORDS;
        const u32 *before = cache.words + ((index ? index : cache.items.value) - 1) * ITEM_WORDS;
        if (pass) {
            if (index + 1 < end) __builtin_prefetch(picked_item(cache, item[ITEM_WORDS]));
            const u32 *other = picked_item(cache, item[0]);
            u32 both[ITEM_WORDS];
            for (int i = 0; i < ITEM_WORDS; i++) both[i] = before[i] ^ other[i];
            keccak_words(item, ITEM_WORDS, both, ITEM_WORDS);
        } else if (index) {
            keccak_words(item, ITEM_WORDS, before, ITEM_WORDS);
        } else {
            keccak_words(item, ITEM_WORDS, seed, 8);
        }
    }
}

// Makes the rows that `rows` numbers, end to end in `words`: at most ITEMS_AT_ONCE items in all.
INLINE void make_rows(u32 *words, Cache cache, u32 parents, u32 row_words, const u32 *rows,
                      u32 row_count) {
    const u32 row_items = row_words / ITEM_WORDS, count = row_count * row_items;
    const u32 *parent[ITEMS_AT_ONCE];
    u32 index[ITEMS_AT_ONCE];
    for (u32 n = 0; n < count; n++) {
        index[n] = rows[n / row_items] * row_items + n % row_items;
        __builtin_prefetch(picked_item(cache, index[n]));
    }
    for (u32 n = 0; n < count; n++) {
        u32 *item = words + n * ITEM_WORDS;
        start_item(item, cache.words, cache.items, index[n]);
        parent[n] = parent_of(cache.words, cache.items, index[n], 0, item[0]);
        __builtin_prefetch(parent[n]);
    }
    for (u32 turn = 1; turn <= parents; turn++) {
        for (u32 n = 0; n < count; n++) {
            u32 *item = words + n * ITEM_WORDS;
            const u32 *taken = parent[n];
            // The word that picks the next parent is worked out alone, since a vector is slower.
            const u32 word = fnv1(item[turn % ITEM_WORDS], taken[turn % ITEM_WORDS]);
            parent[n] = parent_of(cache.words, cache.items, index[n], turn, word);
            __builtin_prefetch(parent[n]);
            HalfItem *halves = (HalfItem *)item;
            halves[0] = halves[0] * FNV_PRIME ^ ((const HalfItem *)taken)[0];
            halves[1] = halves[1] * FNV_PRIME ^ ((const HalfItem *)taken)[1];
        }
    }
    for (u32 n = 0; n < count; n++) hash_item(words + n * ITEM_WORDS);
}

INLINE void make_l1(u32 l1[L1_WORDS], Cache cache) {
    for (u32 row = 0; row < L1_WORDS / KAWPOW_ROW_WORDS; row++)
        make_rows(l1 + row * KAWPOW_ROW_WORDS, cache, KAWPOW_PARENTS, KAWPOW_ROW_WORDS, &row, 1);
}

typedef struct {
    Cache cache;
    Modulus rows;
    const u32 *l1;  // NULL for Ethash
} Dataset;

INLINE void ethash_together(Proof *proofs, const EpochHeader *headers, u32 count, Dataset dataset) {
    u32 seeds[ETHASH_AT_ONCE][ETHASH_SEED_WORDS], states[ETHASH_AT_ONCE][ETHASH_ROW_WORDS];
    for (u32 n = 0; n < count; n++) {
        ethash_seed(seeds[n], headers[n].words);
        for (int i = 0; i < ETHASH_ROW_WORDS; i++) states[n][i] = seeds[n][i % ETHASH_SEED_WORDS];
    }
    for (u32 read = 0; read < ROW_READS; read++) {
        _Alignas(64) u32 words[ITEMS_AT_ONCE * ITEM_WORDS];
        u32 rows[ETHASH_AT_ONCE];
        for (u32 n = 0; n < count; n++) {
            const u32 word = states[n][read % ETHASH_ROW_WORDS];
            rows[n] = ethash_row(dataset.rows, seeds[n][0], read, word);
        }
        make_rows(words, dataset.cache, ETHASH_PARENTS, ETHASH_ROW_WORDS, rows, count);
        for (u32 n = 0; n < count; n++) {
            const u32 *row = words + n * ETHASH_ROW_WORDS;
            for (int i = 0; i < ETHASH_ROW_WORDS; i++) states[n][i] = fnv1(states[n][i], row[i]);
        }
    }
    for (u32 n = 0; n < count; n++) {
        for (int i = 0; i < MIX_WORDS; i++) proofs[n].mix[i] = ethash_fold(states[n] + 4 * i);
        ethash_digest(&proofs[n], seeds[n]);
    }
}

typedef struct {
    u32 seed[KAWPOW_SEED_WORDS];
    u32 lanes[KAWPOW_LANES][REGISTERS];
    Instruction program[STEPS];
} KawpowState;

INLINE void run_program(KawpowState *state, const u32 *l1, const u32 *row, u32 read) {
    for (int step = 0; step < STEPS; step++) {
        for (u32 lane = 0; lane < KAWPOW_LANES; lane++) {
            const u32 *part = row + kawpow_part(lane, read) * LANE_ROW_WORDS;
            execute(state->program[step], state->lanes[lane], l1, part);
        }
    }
}

INLINE void kawpow_together(Proof *proofs, const EpochHeader *headers, u32 count, Dataset dataset) {
    KawpowState states[KAWPOW_AT_ONCE];
    for (u32 n = 0; n < count; n++) {
        write_program(states[n].program, headers[n].words[HEIGHT_WORD]);
        kawpow_seed(states[n].seed, headers[n].words);
        for (u32 lane = 0; lane < KAWPOW_LANES; lane++)
            kawpow_fill(states[n].lanes[lane], states[n].seed, lane);
    }
    for (u32 read = 0; read < ROW_READS; read++) {
        _Alignas(64) u32 words[ITEMS_AT_ONCE * ITEM_WORDS];
        u32 rows[KAWPOW_AT_ONCE];
        for (u32 n = 0; n < count; n++)
            rows[n] = reduce(states[n].lanes[read % KAWPOW_LANES][0], dataset.rows);
        make_rows(words, dataset.cache, KAWPOW_PARENTS, KAWPOW_ROW_WORDS, rows, count);
        for (u32 n = 0; n < count; n++)
            run_program(&states[n], dataset.l1, words + n * KAWPOW_ROW_WORDS, read);
    }
    for (u32 n = 0; n < count; n++) {
        for (int i = 0; i < MIX_WORDS; i++)
            proofs[n].mix[i] = kawpow_fold_pair(kawpow_fold_lane(states[n].lanes[i]),
                                                kawpow_fold_lane(states[n].lanes[i + MIX_WORDS]));
        kawpow_digest(&proofs[n], states[n].seed);
    }
}

INLINE void prove(Proof *proofs, const EpochHeader *headers, size_t count, Dataset dataset) {
    const size_t most = dataset.l1 ? KAWPOW_AT_ONCE : ETHASH_AT_ONCE;
    for (size_t at = 0; at < count; at += most) {
        const u32 together = count - at < most ? count - at : most;
        if (dataset.l1) kawpow_together(proofs + at, headers + at, together, dataset);
        else ethash_together(proofs + at, headers + at, together, dataset);
    }
}
