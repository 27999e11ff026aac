// yespower's 64-byte blocks, and Salsa20 on them.
//
// A block is four vectors, each a diagonal of Salsa's square, so that a round's four quarters run
// side by side. pwxform is defined on that order too.
#pragma once

#include "primitives/salsa.h"

typedef u64 Pair __attribute__((vector_size(16)));
typedef u32 Quad __attribute__((vector_size(16)));

typedef struct {
    Pair pairs[4];
} Block;

#define EACH_PAIR UNROLL for (int i = 0; i < 4; i++)

// Turns blocks from the order of their bytes to that of the diagonals, or back.
enum { TO_DIAGONALS = 5, TO_BYTES = 13 };
static void reorder(Block *blocks, size_t count, int stride) {
    for (Block *block = blocks; block < blocks + count; block++) {
        const Block old = *block;
        for (int i = 0; i < 16; i++) LANE32(*block, i) = LANE32(old, i * stride % 16);
    }
}

INLINE Block xor_blocks(Block a, Block b) {
    EACH_PAIR a.pairs[i] ^= b.pairs[i];
    return a;
}

// The number from which the next row is chosen, given a row's last block.
INLINE u32 selector(const Block *block) { return block->pairs[0][0]; }

INLINE Quad turn(Quad x, int by) {
    return (Quad){x[by], x[(by + 1) % 4], x[(by + 2) % 4], x[(by + 3) % 4]};
}

INLINE Block salsa(Block block, int rounds) {
    Quad x[4];
    EACH_PAIR x[i] = (Quad)block.pairs[i];
    UNROLL for (int round = 0; round < rounds; round++) {
        UNROLL for (int step = 0; step < 4; step++) {
            const Quad sum = x[step] + x[(step + 3) % 4];
            const int bits = SALSA_ROTATIONS[step];
            x[(step + 1) % 4] ^= sum << bits | sum >> (32 - bits);
        }
        // Transposing the square lets the next round work on columns again.
        const Quad second = x[1];
        x[1] = turn(x[3], 1);
        x[2] = turn(x[2], 2);
        x[3] = turn(second, 3);
    }
    EACH_PAIR block.pairs[i] = (Pair)((Quad)block.pairs[i] + x[i]);
    return block;
}
