// A step on the CPU. `STEP` defines the build's SYMBOL as a loop over many states.
#pragma once

#include "common/cpu.h"

// The states of LANES64 hashes, each in a lane.
typedef w64 Bundle[MESSAGE_UNITS(8)];

// A vector holds the same block of one, two or four hashes.
typedef w32 Block;
#define BLOCK_LANES (VECTOR_BYTES / 16)

#ifdef __clang__
#define SHUFFLED(type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLED(type, a, b, ...) __builtin_shuffle(a, b, (type){__VA_ARGS__})
#endif

// Repeats a list of places or values for each 128 bits of a vector, given their number.
#if BLOCK_LANES == 4
#define EACH_BLOCK(list) list(0), list(1), list(2), list(3)
#elif BLOCK_LANES == 2
#define EACH_BLOCK(list) list(0), list(1)
#else
#define EACH_BLOCK(list) list(0)
#endif

INLINE Block block_of(u32 a, u32 b, u32 c, u32 d) {
#define WORDS(n) a, b, c, d
    return (Block){EACH_BLOCK(WORDS)};
#undef WORDS
}

// The lower, or upper, 64 bits of each 128 of both words, in turn.
INLINE w64 halves(w64 a, w64 b, bool upper) {
#define LOWER(n) 2 * n, LANES64 + 2 * n
#define UPPER(n) 2 * n + 1, LANES64 + 2 * n + 1
    return upper ? SHUFFLED(w64, a, b, EACH_BLOCK(UPPER)) : SHUFFLED(w64, a, b, EACH_BLOCK(LOWER));
#undef LOWER
#undef UPPER
}

#define EACH_MESSAGE_WORD UNROLL for (int i = 0; i < MESSAGE_UNITS(8); i++)
#define EACH_DIGEST_WORD UNROLL for (int i = 0; i < MAX_DIGEST_SIZE / 8; i++)

// Each of these runs `call` on the units `x` of `count` states, and of some spare ones after them.
#define ON_w64(call)                                                     \
    for (Bundle *it = bundles; (it - bundles) * LANES64 < count; it++) { \
        w64 *x = *it;                                                    \
        call;                                                            \
    }

// Even lanes come from one bundle, and odd lanes from the next.
#define ON_w32(call)                                                                 \
    for (Bundle *it = bundles; (it - bundles) * LANES64 < count; it += 2) {          \
        w32 x[MESSAGE_UNITS(4)];                                                     \
        EACH_MESSAGE_WORD {                                                          \
            x[2 * i] = (w32)((it[0][i] & UINT32_MAX) | it[1][i] << 32);              \
            x[2 * i + 1] = (w32)(it[0][i] >> 32 | (it[1][i] & ~(u64)UINT32_MAX));    \
        }                                                                            \
        call;                                                                        \
        EACH_DIGEST_WORD {                                                           \
            it[0][i] = ((w64)x[2 * i] & UINT32_MAX) | (w64)x[2 * i + 1] << 32;       \
            it[1][i] = (w64)x[2 * i] >> 32 | ((w64)x[2 * i + 1] & ~(u64)UINT32_MAX); \
        }                                                                            \
    }

#define ON_Block(call)                                                                             \
    for (Bundle *it = bundles; (it - bundles) * LANES64 < count; it++) {                           \
        Block sides[2][MESSAGE_UNITS(16)];                                                         \
        EACH_MESSAGE_WORD sides[i % 2][i / 2] = (Block)halves((*it)[i & ~1], (*it)[i | 1], i % 2); \
        NO_UNROLL for (u32 odd = 0; odd < 2 && odd < count; odd++) {                               \
            Block *x = sides[odd];                                                                 \
            call;                                                                                  \
        }                                                                                          \
        EACH_DIGEST_WORD (*it)[i] = halves((w64)sides[0][i / 2], (w64)sides[1][i / 2], i % 2);     \
    }

#define ON_SCALARS(unit, call)                                               \
    for (u32 at = 0; at < count; at++) {                                     \
        u64 words[MESSAGE_UNITS(8)];                                         \
        EACH_MESSAGE_WORD words[i] = bundles[at / LANES64][i][at % LANES64]; \
        unit *x = (unit *)words;                                             \
        call;                                                                \
        EACH_DIGEST_WORD bundles[at / LANES64][i][at % LANES64] = words[i];  \
    }
#define ON_u32(call) ON_SCALARS(u32, call)
#define ON_u64(call) ON_SCALARS(u64, call)

#define STEP(unit, name)                             \
    void SYMBOL(void *states, u32 count, int size) { \
        Bundle *bundles = states;                    \
        ON_##unit(name(x, size))                     \
    }

#define TABLE_STEP(unit, name)                       \
    void SYMBOL(void *states, u32 count, int size) { \
        Bundle *bundles = states;                    \
        const Table table = filled_table();          \
        ON_##unit(name(x, size, table))              \
    }
