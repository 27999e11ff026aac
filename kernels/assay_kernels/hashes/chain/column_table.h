// The table of a cipher like AES, in which one look-up substitutes a byte and mixes it into its
// column. A column is an Entry of four or eight bytes, with row 0 in the lowest. The step defines
// that type before it includes this, and `column_entry`: what a byte in row 0 adds to its column.
//
// A byte in another row adds the same, turned. The table holds the turns for the first TABLE_TURNS
// rows (1, 2 or 4), and the others are made as needed. On a GPU each entry is repeated to fill
// BANK_BYTES, so that work-items which read together have banks of their own.
#pragma once

#ifndef BANK_BYTES
#define BANK_BYTES sizeof(Entry)
#define TABLE_TURNS 4
#endif

#define ROWS (int)sizeof(Entry)
#define COPIES (u32)(BANK_BYTES / sizeof(Entry))
#define TURN_ENTRIES (256 * COPIES)
#define TABLE_ENTRIES (TABLE_TURNS * TURN_ENTRIES)
#include "chain/table.h"

INLINE Entry column_entry(u32 byte);

// Rotates a column towards its last row. A compiler can fold this if the column is a constant.
INLINE Entry turned_plainly(Entry column, int rows) {
    return column << 8 * rows | column >> (-8 * rows & (8 * ROWS - 1));
}

INLINE Entry turned(Entry column, int rows) {
#ifdef NVIDIA
    if (ROWS == 8 && rows) return rotl64(column, 8 * rows);
#endif
    return turned_plainly(column, rows);
}

INLINE Entry table_entry(u32 index) {
    return turned_plainly(column_entry(index / COPIES % 256), index / TURN_ENTRIES);
}

// The entry for one byte of `column`, or of its complement, turned by `row % TABLE_TURNS`.
INLINE Entry look_up(Table table, Entry column, int row, bool complement) {
    const u32 start = row % TABLE_TURNS * TURN_ENTRIES;
#ifdef __OPENCL_VERSION__
    const u32 copy = get_local_id(0) % COPIES;
#else
    const u32 copy = 0;
#endif
#ifdef NVIDIA
    // One instruction, on the idle multiplier, picks the byte, scales it and adds the address.
    const u32 bytes = (u64)column >> row / 4 * 32;
    const u32 weights = (u32)(u8)(complement ? -BANK_BYTES : BANK_BYTES) << 8 * (row % 4);
    u32 at = (size_t)table + sizeof(Entry) * copy + (complement ? 255 * BANK_BYTES : 0);
    if (complement) __asm__("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(at) : "r"(bytes), "r"(weights));
    else __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(at) : "r"(bytes), "r"(weights));
    return ((Table)(size_t)at)[start];
#else
    return table[start + (u8)((complement ? ~column : column) >> 8 * row) * COPIES + copy];
#endif
}

// Substitutes and mixes the column whose row `n` is that of `sources[n]`. Rows four apart go in
// pairs, since on a GPU a rotation by 32 bits only renames two registers.
INLINE Entry mixed_column(Table table, const Entry sources[], bool complement) {
    Entry sum = 0;
    UNROLL for (int row = 3; row >= 0; row--) {
        sum ^= look_up(table, sources[row], row, complement);
        if (ROWS == 8) sum ^= turned(look_up(table, sources[row + 4], row + 4, complement), 4);
        if (row && row % TABLE_TURNS == 0) sum = turned(sum, TABLE_TURNS);
    }
    return sum;
}
