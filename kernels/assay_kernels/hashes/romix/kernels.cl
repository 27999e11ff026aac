// ROMix on OpenCL, with one hash for each work-item. Include it after the hash.
#pragma once

#include "common/pieces.cl"
#include "common/scan.cl"
#include "romix/table.cl"

// Where a word of this work-item's row waits between kernels. Words are a constant distance apart,
// or else the compiler would keep an address for each in registers throughout the walk.
INLINE GLOBAL u32 *place_of(GLOBAL u32 *rows, u32 pass, int word) {
    rows += (get_group_id(0) * PASSES + pass) * ROW_WORDS * GROUP_SIZE + get_local_id(0);
    return rows + word * GROUP_SIZE;
}

INLINE void save_row(GLOBAL u32 *rows, u32 pass, const u32 row[ROW_WORDS]) {
    UNROLL_ON_GPU for (int i = 0; i < ROW_WORDS; i++) *place_of(rows, pass, i) = row[i];
}

// The three stages are kernels of their own so that the long one, this, needs few registers.
KERNEL walk(PIECE_PARAMETERS GLOBAL u32 *rows) {
    LOCAL Exchange exchange;
    const Pieces tables = GIVEN_PIECES;
    GLOBAL uint4 *table = element_of(tables, get_group_id(0) * row_start(TABLE_ROWS, 0));
    NO_UNROLL for (u32 pass = 0; pass < PASSES; pass++) {
        u32 row[ROW_WORDS];
        UNROLL_ON_GPU for (int i = 0; i < ROW_WORDS; i++) row[i] = *place_of(rows, pass, i);
        NO_UNROLL for (u32 number = 0; number < TABLE_ROWS; number++) {
            write_row(table, &exchange, number, row);
            mix_row(row, pass);
        }
        NO_UNROLL for (u32 step = 0; step < TABLE_ROWS; step++) {
            xor_row(table, &exchange, row);
            mix_row(row, pass);
        }
        save_row(rows, pass, row);
    }
}

INLINE void begin(GLOBAL u32 *rows, GLOBAL Keys *all_keys, const u32 header[20]) {
    u32 row[ROW_WORDS];
    Keys keys;
    first_row(row, &keys, header);
    all_keys[get_global_id(0)] = keys;
    UNROLL for (u32 pass = 0; pass < PASSES; pass++) save_row(rows, pass, row);
}

INLINE void end(u32 digest[8], GLOBAL u32 *rows, GLOBAL const Keys *all_keys) {
    u32 row[ROW_WORDS] = {0};
    const Keys keys = all_keys[get_global_id(0)];
    UNROLL for (u32 pass = 0; pass < PASSES; pass++) {
        UNROLL_ON_GPU for (int i = 0; i < ROW_WORDS; i++) row[i] ^= *place_of(rows, pass, i);
    }
    final_digest(digest, &keys, row);
}

#ifdef HASH
KERNEL begin_hash(GLOBAL u32 *rows, GLOBAL Keys *keys, GLOBAL const u32 *headers, u32 count) {
    const u32 at = min((u32)get_global_id(0), count - 1);
    u32 header[20];
    UNROLL for (int i = 0; i < 20; i++) header[i] = headers[20 * at + i];
    begin(rows, keys, header);
}

KERNEL end_hash(GLOBAL u32 *rows, GLOBAL const Keys *keys, GLOBAL u32 *digests, u32 count) {
    if (get_global_id(0) >= count) return;
    u32 digest[8];
    end(digest, rows, keys);
    UNROLL for (int i = 0; i < 8; i++) digests[8 * get_global_id(0) + i] = digest[i];
}
#endif

#ifdef SCAN
KERNEL begin_scan(GLOBAL u32 *rows, GLOBAL Keys *keys, Header header, u32 first) {
    header.words[19] = first + get_global_id(0);
    begin(rows, keys, header.words);
}

KERNEL end_scan(GLOBAL u32 *rows, GLOBAL const Keys *keys, u32 first, u32 count, u32 top,
                GLOBAL Found *found) {
    if (get_global_id(0) >= count) return;
    u32 digest[8];
    end(digest, rows, keys);
    if (digest[7] <= top) report(found, first + get_global_id(0));
}
#endif
