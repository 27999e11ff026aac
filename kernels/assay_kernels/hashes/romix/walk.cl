// Fills a group's table and walks it. Each item's last row goes to `end`, GROUP_SIZE words apart.
#pragma once

#include "romix/table.cl"

INLINE void save_row(GLOBAL u32 *place, const u32 row[ROW_WORDS]) {
    UNROLL_ON_GPU for (int i = 0; i < ROW_WORDS; i++) place[i * GROUP_SIZE] = row[i];
}

#if GAP
// A missing row is the mix of the one before it, so arithmetic stands in for some of the writing.
INLINE bool is_missing(u32 number) { return number % GAP == GAP - 1; }

// For a missing row, this gives the one before.
INLINE u32 stored_number(u32 number) { return number - (number + 1) / GAP; }

// If all waited whenever one had a row to rebuild, they would wait at every step. So the items fall
// out of step, and each does one mix a turn. To rebuild a row, an item swaps its own with the one
// that it fetched, and on its next turn it fetches nothing and XORs the two as usual.
INLINE void walk_table(GLOBAL u32 *end, u32 row[ROW_WORDS], GLOBAL uint4 *table,
                       LOCAL Exchange *exchange, u32 pass) {
    const u32 item = get_local_id(0);
    if (item == 0) exchange->finished = 0;
    NO_UNROLL for (u32 stored = 0; stored < STORED_ROWS; stored++) {
        write_row(table, exchange, stored, row);
        const u32 mixes = stored % (GAP - 1) == GAP - 2 ? 2 : 1;
        NO_UNROLL for (u32 done = 0; done < mixes; done++) mix_row(row, pass);
    }

    u32 steps = 0;
    bool rebuilds = false;
    bool all_finished;
    do {
        const u32 number = row[ROW_SELECTOR] % TABLE_ROWS;
        const bool fetches = !rebuilds && steps < TABLE_ROWS;
        fetch_rows(table, exchange, fetches ? row_start(stored_number(number), item) : NO_ROW);
        all_finished = exchange->finished == GROUP_SIZE;
        barrier(CLK_LOCAL_MEM_FENCE);

        rebuilds = fetches && is_missing(number);
        UNROLL for (int at = 0; at < ROW_QUADS; at++) {
            const uint4 fetched = exchange->rows[item][at];
            if (rebuilds) exchange->rows[item][at] = quad_of(row, at);
            UNROLL for (int i = 4 * at; i < 4 * at + 4; i++) row[i] = rebuilds ? 0 : row[i];
            xor_quad(row, at, fetched);
        }
        mix_row(row, pass);
        if (!rebuilds && ++steps == TABLE_ROWS) {
            save_row(end, row);
            atomic_inc(&exchange->finished);
        }
    } while (!all_finished);
}
#else
INLINE void walk_table(GLOBAL u32 *end, u32 row[ROW_WORDS], GLOBAL uint4 *table,
                       LOCAL Exchange *exchange, u32 pass) {
    NO_UNROLL for (u32 number = 0; number < TABLE_ROWS; number++) {
        write_row(table, exchange, number, row);
        mix_row(row, pass);
    }
    NO_UNROLL for (u32 step = 0; step < TABLE_ROWS; step++) {
        xor_row(table, exchange, row);
        mix_row(row, pass);
    }
    save_row(end, row);
}
#endif
