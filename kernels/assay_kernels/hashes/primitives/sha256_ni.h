// SHA-256 on x86's SHA extensions.
//
// Each instruction waits for the one before, so functions take several independent `streams`
// (a constant) and interleave them.
#pragma once

#include "primitives/sha256.h"

#define STREAMS 2  // as many as sixteen registers hold
#define EACH_STREAM UNROLL for (int s = 0; s < streams; s++)

typedef struct {
    __m128i abef, cdgh;
} Sha256State;

typedef struct {
    __m128i quarter[4];
} Sha256Block;

INLINE __m128i load128(const void *bytes) { return _mm_loadu_si128(bytes); }

INLINE __m128i swap128(__m128i words) {
    return _mm_shuffle_epi8(words, _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203));
}

INLINE Sha256State sha256_ni_state(const u32 h[8]) {
    return (Sha256State){_mm_set_epi32(h[0], h[1], h[4], h[5]),
                         _mm_set_epi32(h[2], h[3], h[6], h[7])};
}

INLINE Sha256Block sha256_ni_block(const u8 *bytes) {
    Sha256Block block;
    UNROLL for (int i = 0; i < 4; i++) block.quarter[i] = swap128(load128(bytes + 16 * i));
    return block;
}

// The block of a message that is one digest.
INLINE Sha256Block sha256_ni_digest_block(Sha256State state) {
    return (Sha256Block){{_mm_shuffle_epi32(_mm_unpackhi_epi64(state.cdgh, state.abef), 0x1b),
                          _mm_shuffle_epi32(_mm_unpacklo_epi64(state.cdgh, state.abef), 0x1b),
                          _mm_setr_epi32(0x80000000, 0, 0, 0),
                          _mm_setr_epi32(0, 0, 0, 8 * DIGEST_SIZE)}};
}

// The last block of a header, given its last four words.
INLINE Sha256Block sha256_ni_tail_block(__m128i tail) {
    return (Sha256Block){{tail, _mm_setr_epi32(0x80000000, 0, 0, 0), _mm_setzero_si128(),
                          _mm_setr_epi32(0, 0, 0, 8 * HEADER_SIZE)}};
}

INLINE void sha256_ni_store(u8 *digest, Sha256State state) {
    const Sha256Block block = sha256_ni_digest_block(state);
    UNROLL for (int i = 0; i < 2; i++)
        _mm_storeu_si128((__m128i *)digest + i, swap128(block.quarter[i]));
}

// Overwrites the blocks.
INLINE void sha256_ni_compress(Sha256State state[], Sha256Block block[], int streams) {
    Sha256State v[STREAMS];
    EACH_STREAM v[s] = state[s];
    UNROLL for (int i = 0; i < 16; i++) {
        EACH_STREAM {
            __m128i *w = block[s].quarter;
            if (i >= 4) {
                const __m128i last = w[(i + 3) % 4];
                const __m128i sum = _mm_add_epi32(_mm_sha256msg1_epu32(w[i % 4], w[(i + 1) % 4]),
                                                  _mm_alignr_epi8(last, w[(i + 2) % 4], 4));
                w[i % 4] = _mm_sha256msg2_epu32(sum, last);
            }
            const __m128i input = _mm_add_epi32(w[i % 4], load128(SHA256_K + 4 * i));
            v[s].cdgh = _mm_sha256rnds2_epu32(v[s].cdgh, v[s].abef, input);
            v[s].abef = _mm_sha256rnds2_epu32(v[s].abef, v[s].cdgh, _mm_shuffle_epi32(input, 0x0e));
        }
    }
    EACH_STREAM {
        state[s].abef = _mm_add_epi32(state[s].abef, v[s].abef);
        state[s].cdgh = _mm_add_epi32(state[s].cdgh, v[s].cdgh);
    }
}

INLINE void sha256_ni_again(Sha256State state[], int streams) {
    Sha256Block block[STREAMS];
    EACH_STREAM {
        block[s] = sha256_ni_digest_block(state[s]);
        state[s] = sha256_ni_state(SHA256_IV);
    }
    sha256_ni_compress(state, block, streams);
}

// How many of `count` inputs to give to vector lanes. Only AVX-512's, well filled, are faster.
INLINE size_t sha256_for_lanes(size_t count) { return LANES32 == 16 ? count - count % LANES32 : 0; }
