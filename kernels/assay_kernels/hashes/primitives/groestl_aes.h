// Groestl-512 with the AES instructions, whose S-box it shares. The state is eight rows of 16
// bytes, and a vector holds the same row of two or four hashes.
#pragma once

#include "primitives/aes_instructions.h"
#include "primitives/groestl_shape.h"

typedef Bytes Row;

// The circulant matrix (2, 2, 3, 4, 5, 3, 5, 7), factored into 48 additions and 16 doublings.
// It triples a constant that is added to every byte, and adds three times DOUBLING_ERROR itself.
INLINE void groestl_mix_bytes(Row a[8]) {
    Row pair[8], ones[8];
    UNROLL for (int i = 0; i < 8; i++) pair[i] = a[i] ^ a[(i + 1) % 8];
    UNROLL for (int i = 0; i < 8; i++)
        ones[i] = pair[(i + 4) % 8] ^ pair[(i + 6) % 8] ^ a[(i + 2) % 8];
    UNROLL for (int n = 0; n < 8; n++) {
        const int i = 3 * n % 8;  // neighbours in this order share operands, which spares registers
        const Row fours = pair[(i + 3) % 8] ^ pair[(i + 6) % 8];
        a[i] = nearly_doubled(nearly_doubled(fours) ^ ones[(i + 3) % 8]) ^ ones[i];
    }
}

// The permutation P, or Q. Q complements every byte before each round; here the round before does
// that through its AES key, as 3 * 0x55 = 0xff. So for Q, input and output are both complemented.
INLINE void groestl_permute_rows(Row rows[8], bool q) {
    Row constant = (Row)block_of(0x30201000, 0x70605040, 0xb0a09080, 0xf0e0d0c0);
    NO_UNROLL for (int round = 0; round < GROESTL_ROUNDS; round++, constant += 1) {
        rows[q ? 7 : 0] ^= constant;
        UNROLL for (int i = 0; i < 8; i++) {
            const Row shifted = pick_bytes(rows[i], (UNSHIFTED_ROWS + GROESTL_SHIFT[q][i]) & 15);
            rows[i] = aes_last_round(shifted, DOUBLING_ERROR ^ (q ? 0x55 : 0));
        }
        groestl_mix_bytes(rows);
    }
}

// Turns eight columns into eight rows of eight bytes, or back, in every lane.
INLINE void transpose_bytes(w64 x[8]) {
    UNROLL for (int step = 1; step < 8; step *= 2) {
        const u64 lower = ~(u64)0 / (((u64)1 << 8 * step) + 1);
        UNROLL for (int i = 0; i < 8; i++) {
            if (i & step) continue;
            const w64 difference = (x[i] >> 8 * step ^ x[i + step]) & lower;
            x[i + step] ^= difference;
            x[i] ^= difference << 8 * step;
        }
    }
}

INLINE void groestl_rows(Row rows[8], const Row iv[8]) {
    Row p[8], q[8];
    UNROLL for (int i = 0; i < 8; i++) q[i] = ~rows[i];
    groestl_permute_rows(q, true);
    UNROLL for (int i = 0; i < 8; i++) p[i] = rows[i] ^ iv[i], rows[i] = ~q[i] ^ iv[i];

    // The compression and the output transformation both end by adding P's result to the chain.
    NO_UNROLL for (int pass = 0; pass < 2; pass++) {
        groestl_permute_rows(p, false);
        UNROLL for (int i = 0; i < 8; i++) p[i] = rows[i] ^= p[i];
    }
}

// The even lanes go first, and then the odd.
INLINE void groestl512(w64 x[], int size) {
    w64 columns[16], last_columns[8] = {[7] = splat64(GROESTL_IV)};
    UNROLL for (int i = 0; i < 15; i++) columns[i] = padded64(x, size, i, 0x80);
    columns[15] = splat64(GROESTL_ONE_BLOCK);
    transpose_bytes(columns);
    transpose_bytes(columns + 8);
    transpose_bytes(last_columns);

    Row rows[2][8], iv[8];
    UNROLL for (int i = 0; i < 8; i++) {
        iv[i] = (Row)halves(splat64(0), last_columns[i], false);
        rows[0][i] = (Row)halves(columns[i], columns[8 + i], false);
        rows[1][i] = (Row)halves(columns[i], columns[8 + i], true);
    }
    NO_UNROLL for (int odd = 0; odd < 2; odd++) groestl_rows(rows[odd], iv);

    UNROLL for (int i = 0; i < 8; i++) x[i] = halves((w64)rows[0][i], (w64)rows[1][i], true);
    transpose_bytes(x);
}
