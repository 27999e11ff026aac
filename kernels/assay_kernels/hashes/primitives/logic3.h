// Any bitwise function of three words, as one instruction where the device has that: LOGIC3 for
// w64, and LOGIC3_32 for w32. Compilers find such instructions by themselves, but miss the
// best grouping in a long formula.
#pragma once

#include "common/words.h"

// `formula` is a macro of three arguments. Applied to these three bytes it gives its truth table.
#define TRUTH_TABLE(formula) ((formula(0xf0, 0xcc, 0xaa)) & 0xff)

#if defined(NVIDIA) && WIDTH == 1
#define LOGIC3_32(formula, a, b, c)                                   \
    ({                                                                \
        u32 result;                                                   \
        __asm__("lop3.b32 %0, %1, %2, %3, %4;"                        \
                : "=r"(result)                                        \
                : "r"(a), "r"(b), "r"(c), "n"(TRUTH_TABLE(formula))); \
        result;                                                       \
    })
#define LOGIC3(formula, a, b, c)                                                      \
    as_ulong((uint2)(LOGIC3_32(formula, as_uint2(a).x, as_uint2(b).x, as_uint2(c).x), \
                     LOGIC3_32(formula, as_uint2(a).y, as_uint2(b).y, as_uint2(c).y)))
#elif defined(__AVX512F__) && !defined(__OPENCL_VERSION__)
#define LOGIC3(formula, a, b, c) \
    (w64) _mm512_ternarylogic_epi64((__m512i)(a), (__m512i)(b), (__m512i)(c), TRUTH_TABLE(formula))
#define LOGIC3_32(formula, a, b, c) (w32) LOGIC3(formula, a, b, c)
#else
#define LOGIC3(formula, a, b, c) (formula((a), (b), (c)))
#define LOGIC3_32 LOGIC3
#endif

// Formulas. LOGIC3 supplies their parentheses.
#define XOR3(a, b, c) a ^ (b ^ c)
#define XNOR3(a, b, c) ~a ^ (b ^ c)
#define XOR_AND(a, b, c) a ^ (b & c)
#define XNOR_AND(a, b, c) ~a ^ (b & c)
#define XNOR_OR(a, b, c) ~a ^ (b | c)
#define XOR_OR(a, b, c) a ^ (b | c)
#define XOR_ANDNOT(a, b, c) a ^ (b & ~c)
#define XNOR_ANDNOT(a, b, c) ~a ^ (b & ~c)
#define CHOOSE(mask, set, clear) (mask & set) | (~mask & clear)
#define CHOOSE_NOT(mask, set, clear) ~(CHOOSE(mask, set, clear))
#define CHOOSE_OR_NOT(mask, set, clear) (mask & set) | (~mask & ~clear)
