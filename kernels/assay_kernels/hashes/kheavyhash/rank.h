// Whether a 64 by 64 matrix of nibbles has full rank, decided exactly.
//
// It has if its determinant is not zero modulo some number. Modulo 2**16 no sum needs reducing, and
// that settles all but about one matrix in 30,000. The rest are tried modulo primes.
#pragma once

#include "common/words.h"

#define ORDER 64

// As many entries of a row as one instruction takes.
#ifdef __OPENCL_VERSION__
typedef ushort8 Strip;
#else
typedef u16 Strip __attribute__((vector_size(VECTOR_BYTES)));
#endif
#define STRIP_ENTRIES (sizeof(Strip) / sizeof(u16))
#define STRIPS (ORDER / STRIP_ENTRIES)

// An entry in each byte.
typedef struct {
    u64 rows[ORDER][ORDER / 8];
} __attribute__((aligned(16))) Matrix;

// A row of the copy that an elimination uses up.
typedef union {
    u16 entries[ORDER];
    u64 words[ORDER / 4];
    Strip strips[STRIPS];
} Row;

// Their product is above 2**449. By Hadamard's bound no determinant is above 120**64, which is less
// than 2**443, so only zero is divisible by them all.
#define PRIME_COUNT 30
TABLE u16 PRIMES[PRIME_COUNT] = {
    32749, 32719, 32717, 32713, 32707, 32693, 32687, 32653, 32647, 32633,
    32621, 32611, 32609, 32603, 32587, 32579, 32573, 32569, 32563, 32561,
    32537, 32533, 32531, 32507, 32503, 32497, 32491, 32479, 32467, 32443,
};

// This shuffles the columns, which leaves the rank as it is.
INLINE void widen(LOCAL Row rows[ORDER], LOCAL const Matrix *matrix) {
    for (int row = 0; row < ORDER; row++) {
        for (int i = 0; i < ORDER / 8; i++) {
            rows[row].words[i] = matrix->rows[row][i] & 0x00ff00ff00ff00ff;
            rows[row].words[ORDER / 8 + i] = matrix->rows[row][i] >> 8 & 0x00ff00ff00ff00ff;
        }
    }
}

// Modulo 2**16. The first guess is right in 5 bits, and each of Newton's steps doubles that.
INLINE u16 inverse_of_odd(u32 odd) {
    u32 inverse = 3 * odd ^ 2;
    UNROLL for (int step = 0; step < 2; step++) inverse *= 2 - odd * inverse;
    return inverse;
}

// The column of an entry with the fewest factors of two. Modulo 2**16 it divides all the others.
INLINE u32 pivot_column(LOCAL const Row *row) {
    for (u64 bits = 0x0001000100010001; bits != 0x0001000100010000; bits <<= 1) {
        for (int i = 0; i < ORDER / 4; i++)
            if (row->words[i] & bits) return 4 * i + trailing_zeros(row->words[i] & bits) / 16;
    }
    return 0;
}

// Each step clears the top row by subtracting multiples of the pivot's column from every column.
// That column cancels itself, so it is never chosen again and nothing has to move.
INLINE bool is_regular_in_16_bits(LOCAL Row rows[ORDER]) {
    u16 determinant = 1;  // but for its sign
    for (int top = 0; top < ORDER; top++) {
        const u32 column = pivot_column(rows + top), pivot = rows[top].entries[column];
        determinant *= pivot;
        if (!determinant) return false;

        const u16 twos = trailing_zeros(pivot), inverse = inverse_of_odd(pivot >> twos);
        Strip quotients[STRIPS];
        UNROLL for (u32 i = 0; i < STRIPS; i++)
            quotients[i] = (rows[top].strips[i] >> twos) * inverse;
        for (int row = top + 1; row < ORDER; row++) {
            const u16 factor = rows[row].entries[column];
            UNROLL for (u32 i = 0; i < STRIPS; i++) rows[row].strips[i] -= quotients[i] * factor;
        }
    }
    return true;
}

// The same steps, but a row is scaled by the pivot, so that no inverse is needed.
INLINE bool is_regular_modulo(LOCAL Row rows[ORDER], u32 prime) {
    for (int top = 0; top < ORDER; top++) {
        LOCAL const u16 *above = rows[top].entries;
        int column = 0;
        while (column < ORDER && !above[column]) column++;
        if (column == ORDER) return false;

        for (int row = top + 1; row < ORDER; row++) {
            LOCAL u16 *entries = rows[row].entries;
            const u32 pivot = above[column], factor = prime - entries[column];
            NO_UNROLL for (int i = 0; i < ORDER; i++)
                entries[i] = (pivot * entries[i] + factor * above[i]) % prime;
        }
    }
    return true;
}

INLINE bool has_full_rank(LOCAL const Matrix *matrix, LOCAL Row scratch[ORDER]) {
    widen(scratch, matrix);
    if (is_regular_in_16_bits(scratch)) return true;
    NO_UNROLL for (int i = 0; i < PRIME_COUNT; i++) {
        widen(scratch, matrix);
        if (is_regular_modulo(scratch, PRIMES[i])) return true;
    }
    return false;
}
