// Runs any of the chain's six primitives, in the form that suits the device.
#pragma once

#include "chain/route.h"
#include "primitives/blake512.h"
#include "primitives/bmw512.h"
#include "primitives/groestl512.h"
#include "primitives/jh512.h"
#include "primitives/keccak512.h"
#include "primitives/skein512.h"
#include "primitives/unrolling.h"

#if defined(__OPENCL_VERSION__)
#define groestl512 groestl512_by_table
#elif defined(__AVX2__)
#include "primitives/groestl512_aes.h"

INLINE void groestl512(GroestlTable table, w64 x[8]) { groestl512_by_aes(x); }
#else
INLINE void groestl512(GroestlTable table, w64 x[8]) {
    NO_UNROLL for (int lane = 0; lane < LANES64; lane++) {
        u64 one[8];
        UNROLL for (int i = 0; i < 8; i++) one[i] = LANE64(x[i], lane);
        groestl512_by_table(table, one);
        UNROLL for (int i = 0; i < 8; i++) LANE64(x[i], lane) = one[i];
    }
}
#endif

// Replaces a header with its digest. A chain opens with BLAKE or BMW.
INLINE_ON_GPU void apply_to_header(Primitive primitive, w64 x[HEADER_WORDS]) {
    if (primitive == BLAKE) blake512(x, HEADER_WORDS);
    else bmw512(x, HEADER_WORDS);
}

// Replaces a digest with the next. Variant 1 pads Keccak as SHA-3 does.
INLINE_ON_GPU void apply(Primitive primitive, w64 x[STATE_WORDS], u32 variant, GroestlTable table) {
    switch (primitive) {
    case BLAKE: blake512(x, STATE_WORDS); break;
    case BMW: bmw512(x, STATE_WORDS); break;
    case GROESTL: groestl512(table, x); break;
    case JH: jh512(x); break;
    case KECCAK: keccak512(x, variant ? SHA3_PADDING : KECCAK_PADDING); break;
    case SKEIN: skein512(x); break;
    }
}
