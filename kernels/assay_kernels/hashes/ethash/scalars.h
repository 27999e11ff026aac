// Arithmetic on single words. Ethash waits for memory, so vectors of hashes would gain it little.
#pragma once

#include "common/words.h"

#ifdef __OPENCL_VERSION__
#include "primitives/keccak.h"

#ifdef NVIDIA
INLINE u32 rotate_right(u32 x, u32 bits) { return funnel_right(x, x, bits); }

INLINE u32 rotate_left(u32 x, u32 bits) {
    __asm__("shf.l.wrap.b32 %0, %1, %1, %2;" : "=r"(x) : "r"(x), "r"(bits));
    return x;
}
#else
INLINE u32 rotate_right(u32 x, u32 bits) { return rotate(x, -bits); }
INLINE u32 rotate_left(u32 x, u32 bits) { return rotate(x, bits); }
#endif
#else
// A cache is one long chain of Keccak, and one state is fastest in the ordinary registers.
#define w64 u64
#define rotl64(x, bits) ((x) << (bits) | (x) >> (64 - (bits)))
#include "primitives/keccak.h"
#undef w64
#undef rotl64

INLINE u32 rotate_right(u32 x, u32 bits) { return x >> (bits & 31) | x << (-bits & 31); }
INLINE u32 rotate_left(u32 x, u32 bits) { return x << (bits & 31) | x >> (-bits & 31); }

// What OpenCL has built in.
INLINE u32 mul_hi(u32 a, u32 b) { return (u64)a * b >> 32; }
INLINE u32 min(u32 a, u32 b) { return a < b ? a : b; }
INLINE u32 clz(u32 x) { return x ? __builtin_clz(x) : 32; }
INLINE u32 popcount(u32 x) { return __builtin_popcount(x); }
#endif

#define FNV_PRIME 0x01000193u
#define FNV_BASIS 0x811c9dc5u

INLINE u32 fnv1(u32 hash, u32 word) { return hash * FNV_PRIME ^ word; }
INLINE u32 fnv1a(u32 hash, u32 word) { return (hash ^ word) * FNV_PRIME; }

typedef struct {
    u32 value;
    u32 reciprocal;  // 2**32 / value, rounded down
} Modulus;

// The estimated quotient is at most one too small.
INLINE u32 reduce(u32 x, Modulus modulus) {
    const u32 rest = x - mul_hi(x, modulus.reciprocal) * modulus.value;
    return min(rest, rest - modulus.value);
}

// A CPU's OpenCL compiler would take seconds over each copy.
#if COMPACT
NO_INLINE void permute(u64 state[25]) { keccak_permute(state); }
#else
#define permute keccak_permute
#endif

// Keccak of a message shorter than a block. Both counts are even, and the arrays may be the same.
INLINE void keccak_words(u32 *digest, int digest_words, const u32 *message, int message_words) {
    u64 state[25];
    UNROLL for (int i = 0; i < 25; i++)
        state[i] = 2 * i < message_words ? (u64)message[2 * i + 1] << 32 | message[2 * i] : 0;
    state[message_words / 2] = KECCAK_PADDING;
    state[24 - digest_words] |= (u64)1 << 63;
    permute(state);
    UNROLL for (int i = 0; i < 16; i++)  // A constant bound unrolls even before inlining.
        if (i < digest_words) digest[i] = state[i / 2] >> i % 2 * 32;
}
