// Words as GCC and Clang vectors, as wide as the instruction set being compiled for.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Assay's kernels need a little-endian processor"
#endif

#ifdef __AVX2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#define LANES32 (VECTOR_BYTES / 4)
#define LANES64 (VECTOR_BYTES / 8)

#define INLINE static inline __attribute__((always_inline))
#define TABLE static const
#define GLOBAL
#define LOCAL
#define CONSTANT const
#define IS_CONSTANT(variant) __builtin_constant_p(variant)
#ifdef __clang__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#else
#define UNROLL _Pragma("GCC unroll 128")
#define NO_UNROLL _Pragma("GCC unroll 1")
#endif

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef u32 w32 __attribute__((vector_size(VECTOR_BYTES)));
typedef u64 w64 __attribute__((vector_size(VECTOR_BYTES)));

INLINE w32 splat32(u32 x) { return (w32){0} + x; }
INLINE w64 splat64(u64 x) { return (w64){0} + x; }

// Of a number that is not zero.
INLINE u32 trailing_zeros(u64 x) { return __builtin_ctzll(x); }

INLINE u32 load32(const u8 *bytes) {
    u32 x;
    memcpy(&x, bytes, sizeof x);
    return x;
}

INLINE u64 load64(const u8 *bytes) {
    u64 x;
    memcpy(&x, bytes, sizeof x);
    return x;
}

INLINE void store32(u8 *bytes, u32 x) { memcpy(bytes, &x, sizeof x); }
INLINE void store64(u8 *bytes, u64 x) { memcpy(bytes, &x, sizeof x); }

#ifdef __AVX2__
// Byte n of every 64 bits comes from the place that byte n of `order` names.
INLINE w64 shuffle_bytes(w64 x, u64 order) {
    const u64 odd = order + 0x0808080808080808;
#ifdef __AVX512F__
    return (w64)_mm512_shuffle_epi8((__m512i)x, _mm512_set4_epi64(odd, order, odd, order));
#else
    return (w64)_mm256_shuffle_epi8((__m256i)x, _mm256_set_epi64x(odd, order, odd, order));
#endif
}

INLINE w32 swap32(w32 x) { return (w32)shuffle_bytes((w64)x, 0x0405060700010203); }
INLINE w64 swap64(w64 x) { return shuffle_bytes(x, 0x0001020304050607); }
#else
INLINE w32 swap32(w32 x) {
    x = x << 16 | x >> 16;
    return (x & 0x00ff00ff) << 8 | (x >> 8 & 0x00ff00ff);
}

INLINE w64 swap64(w64 x) { return (w64)swap32((w32)(x << 32 | x >> 32)); }
#endif

// AVX2 has no rotation. By whole bytes, one shuffle does the work of two shifts and an OR.
INLINE w32 rotr32(w32 x, int bits) {
#if VECTOR_BYTES == 32
    const u64 order = (u32)(0x0302010003020100 >> bits);
    if (bits % 8 == 0) return (w32)shuffle_bytes((w64)x, (order + 0x04040404) << 32 | order);
#endif
    return x >> bits | x << (32 - bits);
}

INLINE w64 rotr64(w64 x, int bits) {
#if VECTOR_BYTES == 32
    const u64 order = 0x0706050403020100;
    if (bits == 32) return (w64)_mm256_shuffle_epi32((__m256i)x, 0xb1);
    if (bits % 8 == 0) return shuffle_bytes(x, order >> bits | order << (64 - bits));
    if (bits == 63) return x >> 63 | (x + x);
#endif
    return x >> bits | x << (64 - bits);
}
