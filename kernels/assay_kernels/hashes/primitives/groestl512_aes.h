// Groestl-512 with the AES instructions, whose S-box it shares. The state is eight rows of 16
// bytes, and a vector holds the same row of two or four hashes.
#pragma once

#include "primitives/groestl_shape.h"

typedef u8 Row __attribute__((vector_size(VECTOR_BYTES)));

#ifdef __AVX512F__
#define VECTOR(operation, ...) _mm512_##operation(__VA_ARGS__)
#define EVERY_128(x) (Row) _mm512_broadcast_i32x4(x)
typedef __m512i Vector;
#else
#define VECTOR(operation, ...) _mm256_##operation(__VA_ARGS__)
#define EVERY_128(x) (Row) _mm256_broadcastsi128_si256(x)
typedef __m256i Vector;
#endif
#define EVERY_ROW(low, high) EVERY_128(_mm_set_epi64x(high, low))

#define AES_MODULUS 0x1b

INLINE Row pick_bytes(Row from, Row places) {
    return (Row)VECTOR(shuffle_epi8, (Vector)from, (Vector)places);
}

// AES's ShiftRows and SubBytes, and then `key` added to every byte.
INLINE Row aes_last_round(Row row, u8 key) {
#ifdef __VAES__
    return (Row)VECTOR(aesenclast_epi128, (Vector)row, VECTOR(set1_epi8, key));
#else
    const __m128i low = _mm256_castsi256_si128((Vector)row);
    const __m128i high = _mm256_extracti128_si256((Vector)row, 1);
    const __m128i keys = _mm_set1_epi8(key);
    return (Row)_mm256_set_m128i(_mm_aesenclast_si128(high, keys), _mm_aesenclast_si128(low, keys));
#endif
}

// Twice each byte in AES's field, plus DOUBLING_ERROR.
#ifdef __GFNI__
#define DOUBLING_ERROR 0
INLINE Row doubled(Row row) {
    return (Row)VECTOR(gf2p8mul_epi8, (Vector)row, VECTOR(set1_epi8, 2));
}
#else
// A shuffle gives zero where the top bit is set, so it adds the modulus to just the wrong bytes.
#define DOUBLING_ERROR AES_MODULUS
INLINE Row doubled(Row row) { return (row + row) ^ pick_bytes((Row){0} + AES_MODULUS, row); }
#endif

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
        a[i] = doubled(doubled(fours) ^ ones[(i + 3) % 8]) ^ ones[i];
    }
}

// The permutation P, or Q. Q complements every byte before each round; here the round before does
// that through its AES key, as 3 * 0x55 = 0xff. So for Q, input and output are both complemented.
INLINE void groestl_permute_rows(Row rows[8], bool q) {
    const Row columns = EVERY_ROW(0x7060504030201000, 0xf0e0d0c0b0a09080);
    const Row undo_shift_rows = EVERY_ROW(0x0b0e0104070a0d00, 0x0306090c0f020508);
    Row constant = columns;
    NO_UNROLL for (int round = 0; round < GROESTL_ROUNDS; round++, constant += 1) {
        rows[q ? 7 : 0] ^= constant;
        UNROLL for (int i = 0; i < 8; i++) {
            const Row shifted = pick_bytes(rows[i], (undo_shift_rows + GROESTL_SHIFT[q][i]) & 15);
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

INLINE Row low_halves(w64 a, w64 b) { return (Row)VECTOR(unpacklo_epi64, (Vector)a, (Vector)b); }
INLINE w64 high_halves(Row a, Row b) { return (w64)VECTOR(unpackhi_epi64, (Vector)a, (Vector)b); }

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

// Replaces a message of 64 bytes with its digest: the even lanes, then the odd.
INLINE void groestl512_by_aes(w64 x[8]) {
    w64 padding[8], last_columns[8] = {[7] = splat64(GROESTL_IV)};
    UNROLL for (int i = 0; i < 8; i++) padding[i] = splat64(GROESTL_PADDING[i]);
    transpose_bytes(padding);
    transpose_bytes(last_columns);
    transpose_bytes(x);

    Row rows[2][8], iv[8];
    UNROLL for (int i = 0; i < 8; i++) {
        iv[i] = low_halves(splat64(0), last_columns[i]);
        rows[0][i] = low_halves(x[i], padding[i]);
        rows[1][i] = (Row)high_halves((Row)x[i], (Row)padding[i]);
    }
    NO_UNROLL for (int odd = 0; odd < 2; odd++) groestl_rows(rows[odd], iv);

    UNROLL for (int i = 0; i < 8; i++) x[i] = high_halves(rows[0][i], rows[1][i]);
    transpose_bytes(x);
}
