// Builds the dataset, and reads it 16 bytes at a time.
#pragma once

#include "ethash/dataset.h"
#include "ethash/program.h"

#define ITEM_PARTS (ITEM_WORDS / 4)

typedef struct {
    Modulus rows;
    Modulus items;  // of the cache
} Sizes;

// A LIGHT form's `parts` are only the dataset's first L1_WORDS, and then the cache.
typedef struct {
    GLOBAL const uint4 *parts;
    Sizes sizes;
} Dataset;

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
            UNROLL for (int at = 0; at < ITEM_WORDS; at += 4)
                unpack(item + at, pack(item + at) * FNV_PRIME ^ *(GLOBAL const uint4 *)(parent + at));
        }
    }
    hash_item(item);
}

#if LIGHT
static __attribute__((noinline)) uint4 read_part(Dataset dataset, u32 part) {
    GLOBAL const u32 *cache = (GLOBAL const u32 *)dataset.parts + L1_WORDS;
    u32 item[ITEM_WORDS];
    make_item(item, cache, dataset.sizes.items, part / ITEM_PARTS);
    return pack(item + part % ITEM_PARTS * 4);
}
#elif STREAMING
// No row is read twice, so none should take room in the multiprocessor's own cache.
INLINE uint4 read_part(Dataset dataset, u32 part) {
    u32 x, y, z, w;
#if STREAMING == 1
    __asm__ volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
#elif STREAMING == 2
    __asm__ volatile("ld.global.nc.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
#elif STREAMING == 3
    __asm__ volatile("ld.global.nc.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
#else
    __asm__ volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
#endif
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "l"(dataset.parts + part));
    return (uint4)(x, y, z, w);
}
#else
INLINE uint4 read_part(Dataset dataset, u32 part) { return dataset.parts[part]; }
#endif

#ifdef HASH
KERNEL build(GLOBAL uint4 *parts, Sizes sizes, GLOBAL const u32 *cache, u32 first, u32 end) {
    const u32 index = first + get_global_id(0);
    if (index >= end) return;
    u32 item[ITEM_WORDS];
    make_item(item, cache, sizes.items, index);
    UNROLL for (int i = 0; i < ITEM_PARTS; i++) parts[index * ITEM_PARTS + i] = pack(item + 4 * i);
}
#endif
