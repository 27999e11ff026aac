// One round of AES on a Block: by an instruction where the CPU has it, and otherwise by table.
#pragma once

#include "chain/step.h"
#include "primitives/aes_field.h"

#if AES_INSTRUCTIONS
#include "primitives/aes_instructions.h"

typedef void *Table;
#define filled_table() NULL

INLINE Block aes_round(Table table, Block x, Block key) { return (Block)AES(aesenc, x, key); }

INLINE Block doubled_block(Block x) { return doubled_bytes(x); }
#else
typedef u32 Entry;
#include "chain/column_table.h"

INLINE u32 column_entry(u32 byte) { return aes_column_entry(byte, 0x03010102); }

INLINE Block aes_round(Table table, Block x, Block key) {
#ifdef __OPENCL_VERSION__
    const u32 columns[4] = {x.s0, x.s1, x.s2, x.s3};
#else
    const u32 columns[4] = {x[0], x[1], x[2], x[3]};
#endif
    u32 mixed[4];
    UNROLL for (int i = 0; i < 4; i++) {
        u32 sources[4];
        UNROLL for (int row = 0; row < 4; row++) sources[row] = columns[(i + row) % 4];
        mixed[i] = mixed_column(table, sources, false);
    }
    return block_of(mixed[0], mixed[1], mixed[2], mixed[3]) ^ key;
}

INLINE Block doubled_block(Block x) { return DOUBLED_BYTES(x); }
#endif

// The last three words of one block, and then the first of the next.
INLINE Block one_word_on(Block x, Block next) {
#ifdef __OPENCL_VERSION__
    return (Block)(x.yzw, next.x);
#elif AES_INSTRUCTIONS
    return (Block)VECTOR(alignr_epi8, (Vector)next, (Vector)x, 4);
#else
    return SHUFFLED(Block, x, next, 1, 2, 3, 4);
#endif
}
