// Mixes a row with pwxform: multiplications, and lookups in S-boxes that the hash itself makes.
//
// Each lookup waits for the one before, which leaves most of a core idle. So `streams` hashes (a
// constant, one or two) go in step. Their memories are a constant distance apart, and one pointer
// into the first serves for both.
#pragma once

#include "yespower/blocks.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

typedef enum { VERSION_0_5, VERSION_1_0 } Version;

static const struct {
    int salsa_rounds, pwxform_rounds;
    u32 boxes, box_pairs;
} VERSIONS[] = {
    [VERSION_0_5] = {8, 6, 2, 256},
    [VERSION_1_0] = {2, 3, 3, 2048},
};

#define MAX_STREAMS 2
#define MAX_BOX_PAIRS (3 * 2048)
#define MAX_ROW_BLOCKS 64
#define MAX_TABLE_BLOCKS (2048 * 64)

// What one hash works in. The row after the table's last is the one that walks it.
typedef struct {
    Pair boxes[MAX_BOX_PAIRS];
    Block table[MAX_TABLE_BLOCKS + MAX_ROW_BLOCKS];
} Memory;

#define OF_STREAM(pointer, s) ((__typeof__(pointer))((u8 *)(pointer) + s * sizeof(Memory)))
#define FOR_STREAMS UNROLL for (int s = 0; s < streams; s++)

// Version 1.0 overwrites the two boxes that it reads, and all three change roles after each block.
typedef struct {
    Pair *added, *xored, *resting;
    size_t written;  // where the next pair goes, in either box
} Boxes;

// The upper half of each number times its lower half.
INLINE Pair multiply_halves(Pair x) {
#if defined(__SSE2__)
    return (Pair)_mm_mul_epu32(_mm_shuffle_epi32((__m128i)x, 0xb1), (__m128i)x);
#elif defined(__ARM_NEON)
    return (Pair)vmull_u32(vshrn_n_u64((uint64x2_t)x, 32), vmovn_u64((uint64x2_t)x));
#else
    return (x >> 32) * (x & 0xffffffff);
#endif
}

INLINE Pair substitute(Pair x, const Pair *added, const Pair *xored, Version version) {
    const u64 mask = (VERSIONS[version].box_pairs - 1) * sizeof(Pair);
    u64 offsets = x[0] & (mask << 32 | mask);
    __asm__("" : "+r"(offsets));  // or else the compiler masks each half by itself
    x = multiply_halves(x) + *(const Pair *)((const u8 *)added + (u32)offsets);
    return x ^ *(const Pair *)((const u8 *)xored + (offsets >> 32));
}

INLINE void pwxform(Block x[], Boxes *boxes, Version version, int streams) {
    UNROLL for (int round = 0; round < VERSIONS[version].pwxform_rounds; round++) {
        FOR_STREAMS {
            Pair *added = OF_STREAM(boxes->added, s), *xored = OF_STREAM(boxes->xored, s);
            EACH_PAIR {
                x[s].pairs[i] = substitute(x[s].pairs[i], added, xored, version);
                // The first round writes all four pairs to the boxes, and later rounds write two.
                if (version == VERSION_1_0 && (round == 0 || i < 2)) {
                    Pair *box = i % 2 ? xored : added;
                    box[boxes->written + (round ? round + 1 : i / 2)] = x[s].pairs[i];
                }
            }
        }
    }
    if (version == VERSION_1_0) {
        const size_t written = (boxes->written + 4) % VERSIONS[version].box_pairs;
        *boxes = (Boxes){boxes->resting, boxes->added, boxes->xored, written};
    }
}

// One step of each stream: `output` becomes the mix of `input` XOR the row that the stream chose.
typedef struct {
    Block *output;
    const Block *input;
    Block *chosen[MAX_STREAMS];
    size_t blocks;
} Rows;

#define PREFETCHED_BLOCKS 4

// With `saves`, the XOR also replaces the chosen row.
INLINE void mix_rows(const Rows *given, Boxes *kept, Version version, int streams, bool saves) {
    // Stores to the boxes could change these, for all that the compiler knows, but not the copies.
    const Rows rows = *given;
    Boxes boxes = *kept;
    const size_t last = rows.blocks - 1;
    Block x[MAX_STREAMS];
    FOR_STREAMS {
        x[s] = xor_blocks(OF_STREAM(rows.input, s)[last], rows.chosen[s][last]);
        for (int at = 0; at < PREFETCHED_BLOCKS; at++) __builtin_prefetch(rows.chosen[s] + at);
    }
    for (size_t at = 0; at <= last; at++) {
        FOR_STREAMS {
            __builtin_prefetch(rows.chosen[s] + at + PREFETCHED_BLOCKS);
            EACH_PAIR {
                Pair *chosen = rows.chosen[s][at].pairs + i;
                const Pair both = OF_STREAM(rows.input, s)[at].pairs[i] ^ *chosen;
                if (saves) *chosen = both;
                x[s].pairs[i] ^= both;
            }
        }
        pwxform(x, &boxes, version, streams);
        FOR_STREAMS EACH_PAIR OF_STREAM(rows.output, s)[at].pairs[i] = x[s].pairs[i];
    }
    FOR_STREAMS OF_STREAM(rows.output, s)[last] = salsa(x[s], VERSIONS[version].salsa_rounds);
    *kept = boxes;
}
