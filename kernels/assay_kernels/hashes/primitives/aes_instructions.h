// x86's instructions for AES and its field, on whole vectors.
#pragma once

#include "chain/step.h"
#include "primitives/aes_field.h"

typedef u8 Bytes __attribute__((vector_size(VECTOR_BYTES)));

#ifdef __AVX512F__
#define VECTOR(operation, ...) _mm512_##operation(__VA_ARGS__)
typedef __m512i Vector;
#else
#define VECTOR(operation, ...) _mm256_##operation(__VA_ARGS__)
typedef __m256i Vector;
#endif

// Without VAES, a vector's halves take the instruction in turn.
#ifdef __VAES__
#define AES(operation, x, key) VECTOR(operation##_epi128, (Vector)(x), (Vector)(key))
#else
#define HALF(x, n) _mm256_extracti128_si256((Vector)(x), n)
#define AES(operation, x, key)                                          \
    _mm256_set_m128i(_mm_##operation##_si128(HALF(x, 1), HALF(key, 1)), \
                     _mm_##operation##_si128(HALF(x, 0), HALF(key, 0)))
#endif

// Within each 128 bits, the bytes that `places` names.
INLINE Bytes pick_bytes(Bytes from, Bytes places) {
    return (Bytes)VECTOR(shuffle_epi8, (Vector)from, (Vector)places);
}

// The places that undo AES's ShiftRows.
#define UNSHIFTED_ROWS (Bytes) block_of(0x070a0d00, 0x0b0e0104, 0x0f020508, 0x0306090c)

// AES's ShiftRows and SubBytes, and then `key` added to every byte.
INLINE Bytes aes_last_round(Bytes x, u8 key) { return (Bytes)AES(aesenclast, x, (Bytes){0} + key); }

// Twice each byte, plus DOUBLING_ERROR.
#ifdef __GFNI__
#define DOUBLING_ERROR 0
INLINE Bytes nearly_doubled(Bytes x) {
    return (Bytes)VECTOR(gf2p8mul_epi8, (Vector)x, VECTOR(set1_epi8, 2));
}
#else
// A shuffle gives zero where the top bit is set, so it adds the modulus to just the wrong bytes.
#define DOUBLING_ERROR AES_MODULUS
INLINE Bytes nearly_doubled(Bytes x) { return (x + x) ^ pick_bytes((Bytes){0} + AES_MODULUS, x); }
#endif

INLINE w32 doubled_bytes(w32 x) { return (w32)(nearly_doubled((Bytes)x) ^ DOUBLING_ERROR); }
