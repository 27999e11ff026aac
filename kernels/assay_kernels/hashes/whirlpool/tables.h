// Whirlpool by lookups in one table.
#pragma once

#include "whirlpool/definition.h"

// With 16 interleaved copies, 16 neighbouring work items never meet in a bank of local memory.
#ifndef TABLE_COPIES
#define TABLE_COPIES 1
#endif
#define TABLE_ENTRIES (256 * TABLE_COPIES)

typedef struct {
    LOCAL const u64 *entries;
    u32 copy;
} Table;

// The entry for one byte of a row.
INLINE u64 look_up(Table table, u64 row, int column) {
#if defined(NVIDIA) && TABLE_COPIES == 16
    // One dot product picks the byte, scales it and adds the copy, on the idle multiplier pipe.
    const u32 half_row = column < 4 ? as_uint2(row).x : as_uint2(row).y;
    const u32 scale = 8u * TABLE_COPIES << 8 * (column % 4);
    u32 offset;
    __asm__("dp4a.u32.u32 %0, %1, %2, %3;"
            : "=r"(offset)
            : "r"(half_row), "r"(scale), "r"(8 * table.copy));
    return *(LOCAL const u64 *)((LOCAL const u8 *)table.entries + offset);
#else
    return table.entries[(row >> 8 * column & 0xff) * TABLE_COPIES + table.copy];
#endif
}

// Moves each byte of a row on by `columns`, from 0 to 7.
INLINE u64 turned(u64 row, int columns) {
#if defined(NVIDIA) && WIDTH == 1
    return columns ? rotl64(row, 8 * columns) : row;
#else
    return row << 8 * columns | row >> (-8 * columns & 63);
#endif
}

// One row of a round, before its key. Columns are paired because a GPU turns by four for nothing.
INLINE u64 mixed_row(Table table, const u64 state[8], int row) {
    u64 sum = 0;
    UNROLL for (int column = 3; column >= 0; column--) {
        const u64 near = look_up(table, state[(row - column) & 7], column);
        const u64 far = look_up(table, state[(row - column - 4) & 7], column + 4);
        sum = (column == 3 ? 0 : turned(sum, 1)) ^ near ^ turned(far, 4);
    }
    return sum;
}

INLINE void table_round(Table table, u64 state[8]) {
    u64 next[8];
    UNROLL for (int row = 0; row < 8; row++) next[row] = mixed_row(table, state, row);
    UNROLL for (int row = 0; row < 8; row++) state[row] = next[row];
}

INLINE void next_key(Table table, u64 key[8], int round) {
    table_round(table, key);
    // The round's constant is 8 bytes of the S-box, which is column 0 of the table.
    UNROLL for (int column = 0; column < 8; column++)
        key[0] ^= (look_up(table, 8 * round + column, 0) & 0xff) << 8 * column;
}

INLINE u64 second_block_row(const u64 header[HEADER_ROWS], int row) {
    return 8 + row < HEADER_ROWS ? header[8 + row] : padding_row(8 + row);
}

// Takes block 0 or 1 of a header into the chaining value.
INLINE void table_compress(Table table, u64 chain[8], const u64 header[HEADER_ROWS], int block) {
    u64 key[8], state[8];
    UNROLL for (int row = 0; row < 8; row++) {
        key[row] = chain[row];
        state[row] = chain[row] ^= block ? second_block_row(header, row) : header[row];
    }
    NO_UNROLL for (int round = 0; round < ROUNDS; round++) {
        next_key(table, key, round);
        table_round(table, state);
        UNROLL for (int row = 0; row < 8; row++) state[row] ^= key[row];
    }
    UNROLL for (int row = 0; row < 8; row++) chain[row] ^= state[row];
}

INLINE void table_hash(Table table, GLOBAL const u8 *bytes, GLOBAL u8 *digest, u32 variant) {
    u64 header[HEADER_ROWS], chain[8] = {0};
    UNROLL for (int row = 0; row < HEADER_ROWS; row++) header[row] = load64(bytes + 8 * row);
    NO_UNROLL for (int block = 0; block < 2; block++) table_compress(table, chain, header, block);
    UNROLL for (int row = 0; row < DIGEST_SIZE / 8; row++) {
        if (variant == FOLDED) chain[row] ^= chain[row + FOLD_DISTANCE];
        store64(digest + 8 * row, chain[row]);
    }
}

INLINE void find_midstate(Table table, Midstate *midstate, const u64 header[HEADER_ROWS]) {
    u64 key[8] = {0};
    table_compress(table, key, header, 0);
    for (int row = 0; row < 8; row++)
        midstate->start[row] = key[row] ^ second_block_row(header, row);
    NO_UNROLL for (int round = 0; round < ROUNDS; round++) {
        next_key(table, key, round);
        for (int row = 0; row < 8; row++) midstate->keys[round][row] = key[row];
    }
    for (int row = 0; row < 8; row++) midstate->keys[ROUNDS - 1][row] ^= midstate->start[row];
}

// A scan takes nonces in aligned *runs*, which differ only in their lowest byte. That byte reaches
// one row in the first round, and so the first two rounds take 9 lookups in place of 128.
#define RUN_LENGTH 64
#define NONCE_COLUMN 4
#define REACHED_ROW (NONCE_ROW + NONCE_COLUMN)

// In unrolled rounds a GPU takes the keys straight from the kernel's arguments. Loads from memory
// would compete with the lookups, which costs an H100 a tenth of its speed.
#if UNROLL_ROUNDS
#define EACH_ROUND UNROLL
#else
#define EACH_ROUND NO_UNROLL
#endif

typedef struct {
    u64 nonce_row;    // before the first round, for the run's first nonce
    u64 reached_row;  // after the first round, less what the lowest byte adds
    u64 state[8];     // after the second round, less what the reached row adds
} Run;

INLINE u64 lowest_byte_term(Table table, u64 nonce_row) {
    return turned(look_up(table, nonce_row, NONCE_COLUMN), NONCE_COLUMN);
}

INLINE void add_reached_row(Table table, u64 state[8], u64 reached_row) {
    UNROLL for (int column = 0; column < 8; column++)
        state[(REACHED_ROW + column) & 7] ^= turned(look_up(table, reached_row, column), column);
}

INLINE void scan_round(Table table, u64 state[8], const Midstate *midstate, int round) {
    table_round(table, state);
    UNROLL for (int row = 0; row < 8; row++) state[row] ^= midstate->keys[round][row];
}

INLINE void start_run(Table table, Run *run, const Midstate *midstate, u32 first) {
    UNROLL for (int row = 0; row < 8; row++) run->state[row] = midstate->start[row];
    run->nonce_row = run->state[NONCE_ROW] ^= (u64)first << 32;
    EACH_ROUND for (int round = 0; round < 2; round++) {
        run->reached_row = run->state[REACHED_ROW];
        scan_round(table, run->state, midstate, round);
    }
    add_reached_row(table, run->state, run->reached_row);
    run->reached_row ^= lowest_byte_term(table, run->nonce_row);
}

// The top 32 bits of the value for the nonce at `place` in a run.
INLINE u32 run_top(Table table, const Run *run, const Midstate *midstate, u32 place, u32 variant) {
    u64 state[8];
    UNROLL for (int row = 0; row < 8; row++) state[row] = run->state[row];
    const u64 nonce_row = run->nonce_row ^ (u64)place << 32;
    add_reached_row(table, state, run->reached_row ^ lowest_byte_term(table, nonce_row));
    EACH_ROUND for (int round = 2; round < ROUNDS - 1; round++)
        scan_round(table, state, midstate, round);

    const u64 *key = midstate->keys[ROUNDS - 1];
    u64 top = mixed_row(table, state, TOP_ROW) ^ key[TOP_ROW];
    if (variant == FOLDED)
        top ^= mixed_row(table, state, TOP_ROW + FOLD_DISTANCE) ^ key[TOP_ROW + FOLD_DISTANCE];
    return top >> 32;
}
