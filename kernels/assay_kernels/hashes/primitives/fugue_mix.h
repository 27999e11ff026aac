// The first half of Fugue's SMIX, on four columns with row 0 in their lowest byte.
//
// Each byte goes through AES's S-box, and each column is multiplied by the circulant matrix whose
// first column is (1, 1, 7, 4). `sums[n]` is factor `n` of those, times the column whose every row
// is the sum of that row's bytes off the diagonal.
#pragma once

#include "chain/step.h"
#include "primitives/aes_field.h"

// The column whose row `n` is that of the argument `n`.
INLINE w32 fugue_rows(w32 a, w32 b, w32 c, w32 d) {
    const w32 even = splat32(0x00ff00ff);
    return choose32(splat32(0x0000ffff), choose32(even, a, b), choose32(even, c, d));
}

#if AES_INSTRUCTIONS
#include "primitives/aes_instructions.h"

typedef void *Table;
#define filled_table() NULL

INLINE void fugue_mix(Table table, w32 columns[4], w32 sums[4]) {
    w32 u[4];
    UNROLL for (int j = 0; j < 4; j++) {
        u[j] = (w32)aes_last_round(pick_bytes((Bytes)columns[j], UNSHIFTED_ROWS), 0);
        const w32 two = doubled_bytes(u[j]), four = doubled_bytes(two);
        columns[j] = u[j] ^ rotl32(u[j], 8) ^ rotl32(u[j] ^ two ^ four, 16) ^ rotl32(four, 24);
    }
    sums[0] = sums[1] = u[0] ^ u[1] ^ u[2] ^ u[3] ^ fugue_rows(u[0], u[1], u[2], u[3]);
    const w32 two = doubled_bytes(sums[0]);
    sums[3] = doubled_bytes(two);
    sums[2] = sums[0] ^ two ^ sums[3];
}
#else
typedef u32 Entry;
#include "chain/column_table.h"

INLINE u32 column_entry(u32 byte) { return aes_column_entry(byte, 0x04070101); }

INLINE void fugue_mix(Table table, w32 columns[4], w32 sums[4]) {
    w32 rows[4];  // row `i`'s sum, times the matrix's column `i`
    UNROLL for (int i = 0; i < 4; i++) rows[i] = splat32(0);
    UNROLL for (int j = 0; j < 4; j++) {
        w32 column = splat32(0);
        UNROLL for (int i = 0; i < 4; i++) {
            w32 term;
            UNROLL for (int lane = 0; lane < LANES32; lane++) {
                const u32 entry = look_up(table, LANE32(columns[j], lane), i, false);
                LANE32(term, lane) = turned(entry, i - i % TABLE_TURNS);
            }
            column ^= term;
            if (i != j) rows[i] ^= term;
        }
        columns[j] = column;
    }
    sums[0] = sums[1] = fugue_rows(rows[0], rows[1], rows[2], rows[3]);
    sums[2] = rotr32(fugue_rows(rows[2], rows[3], rows[0], rows[1]), 16);
    sums[3] = rotl32(fugue_rows(rows[1], rows[2], rows[3], rows[0]), 8);
}
#endif
