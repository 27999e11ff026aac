// Whirlpool (Barreto and Rijmen; ISO/IEC 10118-3) as its two forms share it.
//
// The state is 8 rows of 8 bytes. A row is a little-endian u64, so column 0 is its lowest byte.
// A round substitutes each byte, moves column n down n rows, multiplies each row by a circulant
// matrix and adds a key. The key goes through the same rounds; what round n adds to it is
// bytes 8n to 8n + 7 of the S-box, in row 0.
#pragma once

#include "common/words.h"

// The variants. Whirlpool-T, the version of 2001, differs only in its matrix.
#define FOLDED 0
#define UNFOLDED 1
#define WHIRLPOOL_T 2

#define ROUNDS 10

// The nonce is the upper half of this row of the second block.
#define NONCE_ROW 1
// The fold adds to each row of the digest the row this far below it.
#define FOLD_DISTANCE 2
// The top 32 bits of a value are the upper half of this row of the digest.
#define TOP_ROW 3

// The 4-bit boxes that the S-box is made of. The leftmost digit is the output for 0.
#define BOX_E 0x1b9cd6f3e874a250ul
#define BOX_E_INVERSE 0xf0d7be5a92c13486ul
#define BOX_R 0x7cbde49f638a2510ul

INLINE u32 mini_box(u64 box, u32 x) { return box >> (60 - 4 * x) & 15; }

INLINE u32 s_box(u32 x) {
    const u32 high = mini_box(BOX_E, x >> 4), low = mini_box(BOX_E_INVERSE, x & 15);
    const u32 shared = mini_box(BOX_R, high ^ low);
    return mini_box(BOX_E, high ^ shared) << 4 | mini_box(BOX_E_INVERSE, low ^ shared);
}

// Multiplies by x, modulo x^8 + x^4 + x^3 + x^2 + 1.
INLINE u32 whirlpool_doubled(u32 byte) { return byte << 1 ^ (byte >> 7) * 0x11d; }

// What a byte in column 0 adds to its row. The other columns add the same, rotated.
INLINE u64 whirlpool_entry(u32 index, u32 variant) {
    // The matrix's first row: 1 1 3 1 5 8 9 5, or 1 1 4 1 8 5 2 9.
    const u64 factors = variant == WHIRLPOOL_T ? 0x0509080501030101ul : 0x0902050801040101ul;
    u64 entry = 0;
    u32 multiple = s_box(index);
    for (int bit = 0; bit < 4; bit++, multiple = whirlpool_doubled(multiple))
        entry ^= (factors >> bit & 0x0101010101010101ul) * multiple;
    return entry;
}

// A header fills two blocks, and so 16 rows. A set bit follows it, and its length in bits ends it.
#define HEADER_ROWS (HEADER_SIZE / 8)

INLINE u64 padding_row(int row) {
    return row == HEADER_ROWS ? 0x80 : row == 15 ? 0x8002000000000000ul : 0;
}

// What a scan works out once for each header, about the second block.
typedef struct {
    u64 start[8];  // with a nonce of zero, and the first key added
    // The last includes the feed-forward. That lacks the nonce, but the top bits do not need it.
    u64 keys[ROUNDS][8];
} Midstate;
