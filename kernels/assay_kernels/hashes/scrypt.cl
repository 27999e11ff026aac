// One hash for each work-item, and a table in global memory for each group.
#include "common/scan.cl"
#include "scrypt.h"

#define ROW_QUADS (ROW_WORDS / 4)

INLINE void mix_row(u32 row[ROW_WORDS]) {
    salsa(row, row + 16);
    salsa(row + 16, row);
}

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
// Memory is fastest when eight neighbours move one row together, so rows pass through local memory.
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

// Where a word of this work-item's row waits between kernels.
INLINE size_t place_of(int word) { return word * get_global_size(0) + get_global_id(0); }

// The three stages are kernels of their own so that the long one, this, needs few registers.
KERNEL walk(GLOBAL u32 *rows, GLOBAL uint4 *tables) {
    LOCAL Exchange exchange;
    GLOBAL uint4 *table = tables + get_group_id(0) * row_start(TABLE_ROWS, 0);
    u32 row[ROW_WORDS];
    UNROLL for (int i = 0; i < ROW_WORDS; i++) row[i] = rows[place_of(i)];
    NO_UNROLL for (u32 number = 0; number < TABLE_ROWS; number++) {
        write_row(table, &exchange, number, row);
        mix_row(row);
    }
    NO_UNROLL for (u32 step = 0; step < TABLE_ROWS; step++) {
        xor_row(table, &exchange, row);
        mix_row(row);
    }
    UNROLL for (int i = 0; i < ROW_WORDS; i++) rows[place_of(i)] = row[i];
}

INLINE void begin(GLOBAL u32 *rows, GLOBAL Hmac *keys, const u32 header[20]) {
    u32 row[ROW_WORDS];
    Hmac hmac;
    scrypt_begin(row, &hmac, header);
    keys[get_global_id(0)] = hmac;
    UNROLL for (int i = 0; i < ROW_WORDS; i++) rows[place_of(i)] = row[i];
}

INLINE void end(u32 digest[8], GLOBAL const u32 *rows, GLOBAL const Hmac *keys) {
    u32 row[ROW_WORDS];
    const Hmac hmac = keys[get_global_id(0)];
    UNROLL for (int i = 0; i < ROW_WORDS; i++) row[i] = rows[place_of(i)];
    scrypt_end(digest, &hmac, row);
}

#ifdef HASH
KERNEL begin_hash(GLOBAL u32 *rows, GLOBAL Hmac *keys, GLOBAL const u32 *headers, u32 count) {
    const u32 at = min((u32)get_global_id(0), count - 1);
    u32 header[20];
    UNROLL for (int i = 0; i < 20; i++) header[i] = headers[20 * at + i];
    begin(rows, keys, header);
}

KERNEL end_hash(GLOBAL const u32 *rows, GLOBAL const Hmac *keys, GLOBAL u32 *digests, u32 count) {
    if (get_global_id(0) >= count) return;
    u32 digest[8];
    end(digest, rows, keys);
    UNROLL for (int i = 0; i < 8; i++) digests[8 * get_global_id(0) + i] = digest[i];
}
#endif

#ifdef SCAN
KERNEL begin_scan(GLOBAL u32 *rows, GLOBAL Hmac *keys, Header header, u32 first) {
    header.words[19] = first + get_global_id(0);
    begin(rows, keys, header.words);
}

KERNEL end_scan(GLOBAL const u32 *rows, GLOBAL const Hmac *keys, u32 first, u32 count, u32 top,
                GLOBAL Found *found) {
    if (get_global_id(0) >= count) return;
    u32 digest[8];
    end(digest, rows, keys);
    if (digest[7] <= top) report(found, first + get_global_id(0));
}
#endif
