// The kernels round a hash's `hash_header`, `scan_start` and `scan_top`. Include it after them.
#pragma once

#include "common/scan.cl"
#include "common/word.h"

#ifdef HASH
KERNEL hash(GLOBAL const u8 *headers, GLOBAL u8 *digests, u32 count, u32 variant) {
    const size_t at = get_global_id(0) * LANES;
    if (at < count)
        hash_one_word(headers + at * INPUT_SIZE, digests + at * DIGEST_SIZE, count - at, variant);
}
#endif

#ifdef SCAN
// Each work-item takes hundreds of nonces, so making its own midstate costs next to nothing.
KERNEL scan(Header header, u32 first, u32 count, u32 top, GLOBAL Found *found) {
    word words[HEADER_WORDS];
    UNROLL for (int i = 0; i < HEADER_WORDS; i++) {
#if WORD_BITS == 32
        words[i] = splat(header.words[i]);
#else
        words[i] = splat(upsample(header.words[2 * i + 1], header.words[2 * i]));
#endif
    }
    Midstate midstate;
    scan_start(&midstate, words, VARIANT);

    const u32 stride = get_global_size(0) * LANES;
    NO_UNROLL for (u32 at = get_global_id(0) * LANES; at < count; at += stride) {
        word tops = scan_top(&midstate, splat(first + at) + lane_numbers(), VARIANT);
        UNROLL for (u32 lane = 0; lane < LANES; lane++)
            if ((u32)LANE(tops, lane) <= top && at + lane < count) report(found, first + at + lane);
    }
}
#endif
