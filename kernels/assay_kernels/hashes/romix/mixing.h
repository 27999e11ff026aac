// ROMix (RFC 7914) fills a table with a row's successive mixes, and then walks it: as many times
// again, the row picks one from the table, absorbs it and is mixed. This is the mixing, and each
// back end walks the table in the way that suits its memory. A hash defines these beforehand:
//
//   TABLE_ROWS, ROW_WORDS          the table's shape; a row has two or four blocks
//   PASSES                         how many walks start from the first row; their ends are XORed
//   Keys                           what the digest needs from the header
//   first_row(row, keys, header)
//   permute(block, pass)           the rounds of the cipher that a pass mixes with
//   final_digest(digest, keys, row)
#pragma once

#include "primitives/inlining.h"

#define BLOCK_WORDS 16
#define ROW_BLOCKS (ROW_WORDS / BLOCK_WORDS)
#define ROW_QUADS (ROW_WORDS / 4)
#define ROW_SELECTOR (ROW_WORDS - BLOCK_WORDS)  // the word that says which row to read next

INLINE_ON_GPU void mix_block(w32 *restrict block, const w32 *restrict previous, u32 pass) {
    w32 x[BLOCK_WORDS];
    UNROLL for (int i = 0; i < BLOCK_WORDS; i++) x[i] = block[i] ^= previous[i];
    permute(x, pass);
#ifndef __OPENCL_VERSION__
    __asm__("" ::: "memory");  // read the block again, rather than keep a second copy on the stack
#endif
    UNROLL for (int i = 0; i < BLOCK_WORDS; i++) block[i] += x[i];
}

INLINE void mix_row(w32 row[ROW_WORDS], u32 pass) {
    UNROLL for (int at = 0; at < ROW_WORDS; at += BLOCK_WORDS)
        mix_block(row + at, row + (at + ROW_WORDS - BLOCK_WORDS) % ROW_WORDS, pass);
#if ROW_BLOCKS == 4
    // The even blocks come first in the new row.
    UNROLL for (int i = BLOCK_WORDS; i < 2 * BLOCK_WORDS; i++) {
        const w32 odd = row[i];
        row[i] = row[i + BLOCK_WORDS];
        row[i + BLOCK_WORDS] = odd;
    }
#endif
}
