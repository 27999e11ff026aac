// Moves rows between work-items and their group's table in global memory.
#pragma once

#include "romix/mixing.h"

INLINE uint4 quad_of(const u32 row[ROW_WORDS], int at) {
    return (uint4)(row[4 * at], row[4 * at + 1], row[4 * at + 2], row[4 * at + 3]);
}

INLINE void xor_quad(u32 row[ROW_WORDS], int at, uint4 quad) {
    row[4 * at] ^= quad.x, row[4 * at + 1] ^= quad.y;
    row[4 * at + 2] ^= quad.z, row[4 * at + 3] ^= quad.w;
}

INLINE u32 row_start(u32 number, u32 item) { return (number * GROUP_SIZE + item) * ROW_QUADS; }

// One quad more than a row keeps the items out of each other's banks.
typedef struct {
    uint4 rows[GROUP_SIZE][ROW_QUADS + 1];
} Exchange;

#if COALESCE
// Memory is fastest when neighbours move one row together, a quad each, so rows pass through local
// memory. A group of one warp does not wait at its barriers.
INLINE u32 owner_in_turn(int turn) {
    return turn * (GROUP_SIZE / ROW_QUADS) + (u32)get_local_id(0) / ROW_QUADS;
}

INLINE void write_row(GLOBAL uint4 *table, LOCAL Exchange *exchange, u32 number, u32 *row) {
    const u32 item = get_local_id(0), part = item % ROW_QUADS;
    UNROLL for (int at = 0; at < ROW_QUADS; at++) exchange->rows[item][at] = quad_of(row, at);
    barrier(CLK_LOCAL_MEM_FENCE);
    GLOBAL uint4 *mine = table + row_start(number, 0) + item;
    UNROLL for (int turn = 0; turn < ROW_QUADS; turn++)
        mine[turn * GROUP_SIZE] = exchange->rows[owner_in_turn(turn)][part];
    barrier(CLK_LOCAL_MEM_FENCE);
}

// A work-item reads back only quads that it wrote itself, so global memory needs no fence.
INLINE void xor_row(GLOBAL const uint4 *table, LOCAL Exchange *exchange, u32 *row) {
    const u32 item = get_local_id(0), part = item % ROW_QUADS;
    exchange->rows[item][ROW_QUADS].x = row_start(row[ROW_SELECTOR] % TABLE_ROWS, item);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 quads[ROW_QUADS];
    UNROLL for (int turn = 0; turn < ROW_QUADS; turn++)
        quads[turn] = (table + part)[exchange->rows[owner_in_turn(turn)][ROW_QUADS].x];
    UNROLL for (int turn = 0; turn < ROW_QUADS; turn++)
        exchange->rows[owner_in_turn(turn)][part] = quads[turn];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int at = 0; at < ROW_QUADS; at++) xor_quad(row, at, exchange->rows[item][at]);
}
#else
INLINE void write_row(GLOBAL uint4 *table, LOCAL Exchange *exchange, u32 number, u32 *row) {
    table += row_start(number, get_local_id(0));
    UNROLL for (int at = 0; at < ROW_QUADS; at++) table[at] = quad_of(row, at);
}

INLINE void xor_row(GLOBAL const uint4 *table, LOCAL Exchange *exchange, u32 *row) {
    table += row_start(row[ROW_SELECTOR] % TABLE_ROWS, get_local_id(0));
    UNROLL for (int at = 0; at < ROW_QUADS; at++) xor_quad(row, at, table[at]);
}
#endif
