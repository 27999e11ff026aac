// The CPU's loops round a hash's `hash_header`, `scan_start` and `scan_top`. Include it after them.
#pragma once

#include "common/cpu.h"
#include "common/word.h"

static inline void hash_lanes(const Batch *batch) {
    for (size_t done = 0; done < batch->count; done += LANES)
        hash_one_word(batch->headers + done * INPUT_SIZE, batch->digests + done * DIGEST_SIZE,
                      batch->count - done, batch->variant);
}

INLINE bool any_at_most(word tops, u32 top) {
    const w64 hits = (w64)(tops <= splat(top));
#if VECTOR_BYTES == 32
    return _mm256_movemask_epi8((__m256i)hits);
#elif VECTOR_BYTES == 64
    return _mm512_test_epi64_mask((__m512i)hits, (__m512i)hits);
#else
    return hits[0] | hits[1];
#endif
}

// A constant `variant` gives code made for it.
INLINE void scan_variant(Scan *scan, u32 variant) {
    word header[HEADER_WORDS];
    for (int i = 0; i < HEADER_WORDS; i++) header[i] = gather(scan->header + i * WORD_SIZE, 0, 1);
    Midstate midstate;
    scan_start(&midstate, header, variant);

    word nonces = lane_numbers() + scan->first;
    for (u32 done = 0; done < scan->count; done += LANES, nonces += LANES) {
        const word tops = scan_top(&midstate, nonces, variant);
        if (__builtin_expect(any_at_most(tops, scan->top), 0))
            for (u32 lane = 0; lane < LANES && done + lane < scan->count; lane++)
                if (tops[lane] <= scan->top) report(scan, scan->first + done + lane);
    }
}

static inline void scan_lanes(Scan *scan) { scan_variant(scan, scan->variant); }
