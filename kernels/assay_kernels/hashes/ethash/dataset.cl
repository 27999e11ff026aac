// Builds the dataset, and reads it 16 bytes at a time.
#pragma once

#include "common/pieces.cl"
#include "ethash/dataset.h"
#include "ethash/program.h"

#define ITEM_PARTS (ITEM_WORDS / 4)

typedef struct {
    Modulus rows;
    Modulus items;  // of the cache
} Sizes;

// A LIGHT form's `parts` are only the dataset's first L1_WORDS, and then the cache.
typedef struct {
    Pieces parts;
    Sizes sizes;
} Dataset;

// No piece is so small that it would cut the L1.
INLINE GLOBAL const u32 *l1_of(Dataset dataset) {
    return (GLOBAL const u32 *)element_of(dataset.parts, 0);
}

// Unlike OpenCL's vload and vstore, these let an array stay in registers.
INLINE uint4 pack(const u32 words[4]) { return (uint4)(words[0], words[1], words[2], words[3]); }

INLINE void unpack(u32 words[4], uint4 part) {
    words[0] = part.x;
    words[1] = part.y;
    words[2] = part.z;
    words[3] = part.w;
}

INLINE void make_item(u32 item[ITEM_WORDS], GLOBAL const u32 *cache, Modulus items, u32 index) {
    start_item(item, cache, items, index);
    NO_UNROLL for (u32 turn = 0; turn < PARENTS; turn += ITEM_WORDS) {
        UNROLL for (int i = 0; i < ITEM_WORDS; i++) {
            GLOBAL const u32 *parent = parent_of(cache, items, index, turn + i, item[i]);
            UNROLL for (int n = 0; n < ITEM_PARTS; n++) {
                const uint4 taken = ((GLOBAL const uint4 *)parent)[n];
                unpack(item + 4 * n, pack(item + 4 * n) * FNV_PRIME ^ taken);
            }
        }
    }
    hash_item(item);
}

#if LIGHT
NO_INLINE uint4 read_part(Dataset dataset, u32 part) {
    GLOBAL const u32 *cache = l1_of(dataset) + L1_WORDS;
    u32 item[ITEM_WORDS];
    make_item(item, cache, dataset.sizes.items, part / ITEM_PARTS);
    return pack(item + part % ITEM_PARTS * 4);
}
#else
INLINE uint4 read_part(Dataset dataset, u32 part) { return *element_of(dataset.parts, part); }
#endif

#if HASH && !LIGHT
KERNEL build(PIECE_PARAMETERS Sizes sizes, GLOBAL const u32 *cache, u32 first, u32 end) {
    const u32 index = first + get_global_id(0);
    if (index >= end) return;
    u32 item[ITEM_WORDS];
    make_item(item, cache, sizes.items, index);
    GLOBAL uint4 *parts = element_of((Pieces)GIVEN_PIECES, index * ITEM_PARTS);
    UNROLL for (int i = 0; i < ITEM_PARTS; i++) parts[i] = pack(item + 4 * i);
}
#endif
