// The CPU kernel of repeated/sha256.h, on SHA-NI where that is faster. Include it after the hash.
#pragma once

#include "common/lanes.h"

#ifndef __SHA__
CPU_KERNEL(.hash = hash_lanes, .scan = scan_lanes);
#else
#include "primitives/sha256_ni.h"

INLINE void hash_streams(const Batch *batch, size_t first, int streams) {
    const u8 *headers = batch->headers + first * HEADER_SIZE;
    Sha256State state[STREAMS];
    Sha256Block block[STREAMS];
    EACH_STREAM {
        state[s] = sha256_ni_state(SHA256_IV);
        block[s] = sha256_ni_block(headers + s * HEADER_SIZE);
    }
    sha256_ni_compress(state, block, streams);
    EACH_STREAM block[s] = sha256_ni_tail_block(swap128(load128(headers + s * HEADER_SIZE + 64)));
    sha256_ni_compress(state, block, streams);
    UNROLL for (int pass = 1; pass < PASSES; pass++) sha256_ni_again(state, streams);
    EACH_STREAM sha256_ni_store(batch->digests + (first + s) * DIGEST_SIZE, state[s]);
}

static void hash(const Batch *batch) {
    Batch wide = *batch;
    size_t done = wide.count = sha256_for_lanes(batch->count);
    hash_lanes(&wide);
    for (; done + STREAMS <= batch->count; done += STREAMS) hash_streams(batch, done, STREAMS);
    for (; done < batch->count; done++) hash_streams(batch, done, 1);
}

static void scan_streams(Scan *scan) {
    const int streams = STREAMS;
    Sha256State midstate = sha256_ni_state(SHA256_IV), state[STREAMS];
    Sha256Block block[STREAMS] = {sha256_ni_block(scan->header)};
    sha256_ni_compress(&midstate, block, 1);
    const __m128i tail = load128(scan->header + 64);

    for (u32 done = 0; done < scan->count; done += STREAMS) {
        const u32 nonce = scan->first + done;
        EACH_STREAM {
            state[s] = midstate;
            block[s] = sha256_ni_tail_block(swap128(_mm_insert_epi32(tail, nonce + s, 3)));
        }
        sha256_ni_compress(state, block, streams);
        UNROLL for (int pass = 1; pass < PASSES; pass++) sha256_ni_again(state, streams);
        EACH_STREAM {
            const u32 top = __builtin_bswap32(_mm_cvtsi128_si32(state[s].cdgh));
            if (__builtin_expect(top <= scan->top, 0) && done + s < scan->count)
                report(scan, nonce + s);
        }
    }
}

CPU_KERNEL(.hash = hash, .scan = LANES32 == 16 ? scan_lanes : scan_streams);
#endif
