// What the host asks of a chain, and how an item enters and leaves it.
#pragma once

#include "chain/primitives.h"
#include "common/scan.cl"

typedef struct {
    u32 coin, variant, count, exhaustive;
    u32 first, top;  // these and the header are for a scan
    Header header;
} Order;

// Runs the chain's first primitive. A scan has no `headers`.
INLINE void begin(const Order *order, GLOBAL const u8 *headers, u32 item, u64 state[STATE_WORDS]) {
    u64 x[HEADER_WORDS];
    if (headers) {
        UNROLL for (int i = 0; i < HEADER_WORDS; i++)
            x[i] = load64(headers + (size_t)item * HEADER_SIZE + 8 * i);
    } else {
        UNROLL for (int i = 0; i < HEADER_WORDS; i++)
            x[i] = upsample(order->header.words[2 * i + 1], order->header.words[2 * i]);
        x[NONCE_OFFSET / 8] |= (u64)(order->first + item) << 8 * (NONCE_OFFSET % 8);
    }
    apply_to_header(ROUTES[order->coin][0].first, x);
    UNROLL for (int i = 0; i < STATE_WORDS; i++) state[i] = x[i];
}

// A scan has no `digests`, and only a scan has `found`.
INLINE void finish(const Order *order, GLOBAL u8 *digests, GLOBAL Found *found, u32 item,
                   const u64 state[STATE_WORDS]) {
    if (digests) {
        UNROLL for (int i = 0; i < DIGEST_SIZE / 8; i++)
            store64(digests + (size_t)item * DIGEST_SIZE + 8 * i, state[i]);
    } else if (top_of(state) <= order->top) {
        report(found, order->first + item);
    }
}
