// The thin layer that lets one source compile as C and as OpenCL C.
//
// u32 and u64 are scalars. w32 and w64 are *words*: the same variable of LANES32 or LANES64
// independent hashes. Rotation counts are constants, above 0 and below the word's size.
#pragma once

#ifdef __OPENCL_VERSION__
#include "common/words_opencl.h"
#else
#include "common/words_cpu.h"
#endif

#define NO_INLINE static __attribute__((noinline))

#define HEADER_SIZE 80
#define DIGEST_SIZE 32

// A hash defines these before its includes if its header has another size than Bitcoin's, or if a
// witness follows each digest. They repeat `header_size` and `witness_size` of its record.
#ifndef INPUT_SIZE
#define INPUT_SIZE HEADER_SIZE
#endif
#ifndef WITNESS_SIZE
#define WITNESS_SIZE 0
#endif

#define LANE32(word, lane) (((u32 *)&(word))[lane])
#define LANE64(word, lane) (((u64 *)&(word))[lane])

INLINE w32 rotl32(w32 x, int bits) { return rotr32(x, 32 - bits); }
INLINE w64 rotl64(w64 x, int bits) { return rotr64(x, 64 - bits); }

// On NVIDIA a form moves to the multiplier those additions whose `level` is at most its
// MULTIPLY_ADD. The compiler can fold only those that stay.
#define PLAIN 9
INLINE w32 add32(w32 a, w32 b, int level) {
#if defined(NVIDIA) && MULTIPLY_ADD && WIDTH == 1
    if (level <= MULTIPLY_ADD) return shifted_sum(a, 0, b);
#endif
    return a + b;
}

// The bits of `set` where the mask is set, and those of `clear` elsewhere.
INLINE w32 choose32(w32 mask, w32 set, w32 clear) { return clear ^ (mask & (set ^ clear)); }
INLINE w32 majority32(w32 a, w32 b, w32 c) { return b ^ ((a ^ b) & (b ^ c)); }

// Lane n reads the word at `bytes + n * stride`. Lanes from `count` on repeat the first.
INLINE w32 gather32(GLOBAL const u8 *bytes, size_t stride, size_t count) {
    w32 word = splat32(load32(bytes));
    UNROLL for (size_t lane = 1; lane < LANES32; lane++)
        if (lane < count) LANE32(word, lane) = load32(bytes + lane * stride);
    return word;
}

INLINE w64 gather64(GLOBAL const u8 *bytes, size_t stride, size_t count) {
    w64 word = splat64(load64(bytes));
    UNROLL for (size_t lane = 1; lane < LANES64; lane++)
        if (lane < count) LANE64(word, lane) = load64(bytes + lane * stride);
    return word;
}

INLINE void scatter32(GLOBAL u8 *bytes, size_t stride, size_t count, w32 word) {
    for (size_t lane = 0; lane < LANES32 && lane < count; lane++)
        store32(bytes + lane * stride, LANE32(word, lane));
}

INLINE void scatter64(GLOBAL u8 *bytes, size_t stride, size_t count, w64 word) {
    for (size_t lane = 0; lane < LANES64 && lane < count; lane++)
        store64(bytes + lane * stride, LANE64(word, lane));
}
