// The CPU's loops round a hash so slow that a scan gains nothing from a midstate. Include it after
// `hash_at_once`, which takes the first AT_ONCE of `count` headers, or all if there are fewer.
#pragma once

#include "common/cpu.h"

static void hash(const Batch *batch) {
    for (size_t done = 0; done < batch->count; done += AT_ONCE)
        hash_at_once(batch->headers + done * HEADER_SIZE, batch->digests + done * DIGEST_SIZE,
                     batch->count - done, batch->variant, batch->scratch);
}

// The nonce is a header's last word, and the value's top is a digest's.
static void scan(Scan *scan) {
    u8 headers[AT_ONCE][HEADER_SIZE], digests[AT_ONCE][DIGEST_SIZE];
    for (u32 done = 0; done < scan->count; done += AT_ONCE) {
        const u32 first = scan->first + done, left = scan->count - done;
        for (u32 i = 0; i < AT_ONCE; i++) {
            memcpy(headers[i], scan->header, HEADER_SIZE);
            store32(headers[i] + HEADER_SIZE - 4, first + i);
        }
        hash_at_once((u8 *)headers, (u8 *)digests, left, scan->variant, scan->scratch);
        for (u32 i = 0; i < AT_ONCE && i < left; i++)
            if (load32(digests[i] + DIGEST_SIZE - 4) <= scan->top) report(scan, first + i);
    }
}
