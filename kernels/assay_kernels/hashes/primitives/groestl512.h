// Groestl-512 as in the final round of the SHA-3 contest, by table: one look-up does SubBytes and
// MixBytes for one byte. The state is 16 columns, each a word with row 0 in its lowest byte.
#pragma once

#include "primitives/groestl_shape.h"

// What a byte in row 0 adds to its column: the AES S-box's value, times the first column of the
// MixBytes matrix (2, 7, 5, 3, 5, 4, 3, 2). For a byte in another row, the word is rotated.
#define TWICE(s) ((s) << 1 ^ ((s) >> 7) * 0x11b)
#define S(s)                                                      \
    ((s) * 0x0001000101010100u ^ TWICE(s) * 0x0101000001000101u ^ \
     TWICE(TWICE(s)) * 0x0000010100010100u)
TABLE u64 GROESTL_TABLE[256] = {
    S(0x63), S(0x7c), S(0x77), S(0x7b), S(0xf2), S(0x6b), S(0x6f), S(0xc5),
    S(0x30), S(0x01), S(0x67), S(0x2b), S(0xfe), S(0xd7), S(0xab), S(0x76),
    S(0xca), S(0x82), S(0xc9), S(0x7d), S(0xfa), S(0x59), S(0x47), S(0xf0),
    S(0xad), S(0xd4), S(0xa2), S(0xaf), S(0x9c), S(0xa4), S(0x72), S(0xc0),
    S(0xb7), S(0xfd), S(0x93), S(0x26), S(0x36), S(0x3f), S(0xf7), S(0xcc),
    S(0x34), S(0xa5), S(0xe5), S(0xf1), S(0x71), S(0xd8), S(0x31), S(0x15),
    S(0x04), S(0xc7), S(0x23), S(0xc3), S(0x18), S(0x96), S(0x05), S(0x9a),
    S(0x07), S(0x12), S(0x80), S(0xe2), S(0xeb), S(0x27), S(0xb2), S(0x75),
    S(0x09), S(0x83), S(0x2c), S(0x1a), S(0x1b), S(0x6e), S(0x5a), S(0xa0),
    S(0x52), S(0x3b), S(0xd6), S(0xb3), S(0x29), S(0xe3), S(0x2f), S(0x84),
    S(0x53), S(0xd1), S(0x00), S(0xed), S(0x20), S(0xfc), S(0xb1), S(0x5b),
    S(0x6a), S(0xcb), S(0xbe), S(0x39), S(0x4a), S(0x4c), S(0x58), S(0xcf),
    S(0xd0), S(0xef), S(0xaa), S(0xfb), S(0x43), S(0x4d), S(0x33), S(0x85),
    S(0x45), S(0xf9), S(0x02), S(0x7f), S(0x50), S(0x3c), S(0x9f), S(0xa8),
    S(0x51), S(0xa3), S(0x40), S(0x8f), S(0x92), S(0x9d), S(0x38), S(0xf5),
    S(0xbc), S(0xb6), S(0xda), S(0x21), S(0x10), S(0xff), S(0xf3), S(0xd2),
    S(0xcd), S(0x0c), S(0x13), S(0xec), S(0x5f), S(0x97), S(0x44), S(0x17),
    S(0xc4), S(0xa7), S(0x7e), S(0x3d), S(0x64), S(0x5d), S(0x19), S(0x73),
    S(0x60), S(0x81), S(0x4f), S(0xdc), S(0x22), S(0x2a), S(0x90), S(0x88),
    S(0x46), S(0xee), S(0xb8), S(0x14), S(0xde), S(0x5e), S(0x0b), S(0xdb),
    S(0xe0), S(0x32), S(0x3a), S(0x0a), S(0x49), S(0x06), S(0x24), S(0x5c),
    S(0xc2), S(0xd3), S(0xac), S(0x62), S(0x91), S(0x95), S(0xe4), S(0x79),
    S(0xe7), S(0xc8), S(0x37), S(0x6d), S(0x8d), S(0xd5), S(0x4e), S(0xa9),
    S(0x6c), S(0x56), S(0xf4), S(0xea), S(0x65), S(0x7a), S(0xae), S(0x08),
    S(0xba), S(0x78), S(0x25), S(0x2e), S(0x1c), S(0xa6), S(0xb4), S(0xc6),
    S(0xe8), S(0xdd), S(0x74), S(0x1f), S(0x4b), S(0xbd), S(0x8b), S(0x8a),
    S(0x70), S(0x3e), S(0xb5), S(0x66), S(0x48), S(0x03), S(0xf6), S(0x0e),
    S(0x61), S(0x35), S(0x57), S(0xb9), S(0x86), S(0xc1), S(0x1d), S(0x9e),
    S(0xe1), S(0xf8), S(0x98), S(0x11), S(0x69), S(0xd9), S(0x8e), S(0x94),
    S(0x9b), S(0x1e), S(0x87), S(0xe9), S(0xce), S(0x55), S(0x28), S(0xdf),
    S(0x8c), S(0xa1), S(0x89), S(0x0d), S(0xbf), S(0xe6), S(0x42), S(0x68),
    S(0x41), S(0x99), S(0x2d), S(0x0f), S(0xb0), S(0x54), S(0xbb), S(0x16),
};
#undef S
#undef TWICE

// Rotates a column towards its last row.
#ifdef __OPENCL_VERSION__
INLINE u64 groestl_turn(u64 column, int rows) { return rotl64(column, 8 * rows); }
#else
INLINE u64 groestl_turn(u64 column, int rows) {
    return column << 8 * rows | column >> (64 - 8 * rows);
}
#endif

#if TABLE_COPIES
// A GPU keeps the table in local memory, each entry repeated TABLE_COPIES times so that threads
// which read together have banks of their own. Tables for the first TABLE_ROWS rows (1, 2 or 4)
// spare it some rotations. Such a form must be FULLY_UNROLLED: PoCL loses a local array that is
// passed to a function which it does not inline.
#define GROESTL_ROW_WORDS (256 * TABLE_COPIES)
#define DECLARE_GROESTL_TABLE(table) LOCAL u64 table[TABLE_ROWS * GROESTL_ROW_WORDS]
typedef LOCAL const u64 *GroestlTable;

INLINE void groestl_fill(LOCAL u64 *table) {
    for (u32 i = get_local_id(0); i < GROESTL_ROW_WORDS; i += GROUP_SIZE) {
        const u64 entry = GROESTL_TABLE[i / TABLE_COPIES];
        UNROLL for (int row = 0; row < TABLE_ROWS; row++)
            table[row * GROESTL_ROW_WORDS + i] = row ? groestl_turn(entry, row) : entry;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// The entry for one byte of `column`, or of its complement, turned by `row % TABLE_ROWS`.
INLINE u64 groestl_entry(GroestlTable table, u64 column, int row, bool complement) {
    const u32 copy = get_local_id(0) % TABLE_COPIES, start = row % TABLE_ROWS * GROESTL_ROW_WORDS;
#if DOT_PRODUCT
    // One instruction, on NVIDIA's idle multiplier, picks the byte, scales it and adds the address.
    const u32 bytes = row < 4 ? as_uint2(column).x : as_uint2(column).y, stride = 8 * TABLE_COPIES;
    const u32 weights = (u32)(u8)(complement ? -stride : stride) << 8 * (row % 4);
    u32 at = (size_t)table + 8 * copy + (complement ? 255 * stride : 0);
    if (complement) __asm__("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(at) : "r"(bytes), "r"(weights));
    else __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(at) : "r"(bytes), "r"(weights));
    return ((GroestlTable)(size_t)at)[start];
#else
    return table[start + (u8)((complement ? ~column : column) >> 8 * row) * TABLE_COPIES + copy];
#endif
}
#else
// A CPU reads the table where it lies.
#define TABLE_ROWS 1
#define DECLARE_GROESTL_TABLE(table) GroestlTable table = GROESTL_TABLE
typedef CONSTANT u64 *GroestlTable;

INLINE void groestl_fill(GroestlTable table) {}

INLINE u64 groestl_entry(GroestlTable table, u64 column, int row, bool complement) {
    return table[(u8)((complement ? ~column : column) >> 8 * row)];
}
#endif

// Rows four apart go in pairs, since on a GPU a rotation by 32 bits only renames two registers.
INLINE u64 groestl_column(GroestlTable table, const u64 state[16], int column, bool q) {
    u64 sum = 0;
    UNROLL for (int row = 3; row >= 0; row--) {
        const u64 upper = state[(column + GROESTL_SHIFT[q][row]) % 16];
        const u64 lower = state[(column + GROESTL_SHIFT[q][row + 4]) % 16];
        sum ^= groestl_entry(table, upper, row, q);
        sum ^= groestl_turn(groestl_entry(table, lower, row + 4, q), 4);
        if (row && row % TABLE_ROWS == 0) sum = groestl_turn(sum, TABLE_ROWS);
    }
    return sum;
}

// The permutation P, or Q. The look-ups apply the part of Q's constant that complements each byte.
INLINE void groestl_permute(GroestlTable table, u64 state[16], bool q) {
    NO_UNROLL for (u32 round = 0; round < GROESTL_ROUNDS; round++) {
        u64 before[16];
        UNROLL for (u32 i = 0; i < 16; i++)
            before[i] = state[i] ^ (u64)(16 * i ^ round) << (q ? 56 : 0);
        UNROLL for (int i = 0; i < 16; i++) state[i] = groestl_column(table, before, i, q);
    }
}

// Replaces one message of 64 bytes with its digest.
INLINE void groestl512_by_table(GroestlTable table, u64 x[8]) {
    u64 p[16], chain[16];
    UNROLL for (int i = 0; i < 16; i++) p[i] = chain[i] = i < 8 ? x[i] : GROESTL_PADDING[i - 8];
    groestl_permute(table, chain, true);
    p[15] ^= GROESTL_IV;
    chain[15] ^= GROESTL_IV;

    // The compression and the output transformation both end by adding P's result to the chain.
    NO_UNROLL for (int pass = 0; pass < 2; pass++) {
        groestl_permute(table, p, false);
        UNROLL for (int i = 0; i < 16; i++) p[i] = chain[i] ^= p[i];
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = chain[8 + i];
}
