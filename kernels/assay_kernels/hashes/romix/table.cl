// Moves rows between work-items and their group's table in global memory.
#pragma once

#include "romix/mixing.h"

// A form may leave every GAP-th row out of the table.
#if GAP
#define STORED_ROWS (TABLE_ROWS - TABLE_ROWS / GAP)
#else
#define GAP 0
#define STORED_ROWS TABLE_ROWS
#endif

INLINE uint4 quad_of(const u32 row[ROW_WORDS], int at) {
    return (uint4)(row[4 * at], row[4 * at + 1], row[4 * at + 2], row[4 * at + 3]);
}

INLINE void xor_quad(u32 row[ROW_WORDS], int at, uint4 quad) {
    row[4 * at] ^= quad.x, row[4 * at + 1] ^= quad.y;
    row[4 * at + 2] ^= quad.z, row[4 * at + 3] ^= quad.w;
}

INLINE u32 row_start(u32 number, u32 item) { return (number * GROUP_SIZE + item) * ROW_QUADS; }

// No row is wanted again while a cache could still hold it, and this tells the caches so.
INLINE void store_quad(GLOBAL uint4 *place, uint4 quad) {
#if defined(NVIDIA) && STREAM_STORES
    __asm__ volatile("st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(place), "r"(quad.x),
                     "r"(quad.y), "r"(quad.z), "r"(quad.w)
                     : "memory");
#else
    *place = quad;
#endif
}

// One quad more than a row keeps the items out of each other's banks.
typedef struct {
    uint4 rows[GROUP_SIZE][ROW_QUADS + 1];
    u32 finished;  // how many items have ended a walk with gaps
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
        store_quad(mine + turn * GROUP_SIZE, exchange->rows[owner_in_turn(turn)][part]);
    barrier(CLK_LOCAL_MEM_FENCE);
}

#define NO_ROW 0xffffffff

// Only a walk with gaps ever goes without a row.
INLINE bool is_wanted(u32 start) { return !GAP || start != NO_ROW; }

// Brings the row at each item's `start` to that item's place in the exchange. A work-item reads
// back only quads that it wrote itself, so global memory needs no fence.
INLINE void fetch_rows(GLOBAL const uint4 *table, LOCAL Exchange *exchange, u32 start) {
    const u32 item = get_local_id(0), part = item % ROW_QUADS;
    exchange->rows[item][ROW_QUADS].x = start;
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 starts[ROW_QUADS];
    UNROLL for (int turn = 0; turn < ROW_QUADS; turn++)
        starts[turn] = exchange->rows[owner_in_turn(turn)][ROW_QUADS].x;
#if defined(NVIDIA) && DIRECT_COPY
    // The quads pass through no registers, which leaves room for more warps.
    UNROLL for (int turn = 0; turn < ROW_QUADS; turn++) {
        const u32 place = (size_t)&exchange->rows[owner_in_turn(turn)][part];
        __asm__ volatile("{ .reg .pred wanted;"
                         "  setp.ne.u32 wanted, %2, 0;"
                         "  @wanted cp.async.cg.shared.global [%0], [%1], 16; }" ::"r"(place),
                         "l"(table + part + starts[turn]), "r"((u32)is_wanted(starts[turn]))
                         : "memory");
    }
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
#else
    uint4 quads[ROW_QUADS];
    UNROLL for (int turn = 0; turn < ROW_QUADS; turn++)
        if (is_wanted(starts[turn])) quads[turn] = (table + part)[starts[turn]];
    UNROLL for (int turn = 0; turn < ROW_QUADS; turn++)
        if (is_wanted(starts[turn])) exchange->rows[owner_in_turn(turn)][part] = quads[turn];
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void xor_row(GLOBAL const uint4 *table, LOCAL Exchange *exchange, u32 *row) {
    const u32 item = get_local_id(0);
    fetch_rows(table, exchange, row_start(row[ROW_SELECTOR] % TABLE_ROWS, item));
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
