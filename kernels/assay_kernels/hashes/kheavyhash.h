// Kaspa's kHeavyHash: cSHAKE256, a product with the job's matrix, and cSHAKE256 again.
#pragma once

#include "kheavyhash/cshake.h"
#include "kheavyhash/product.h"

#define NONCE_WORD 9

// The nonce is added to the header's own, so one of the two should be zero. In a scan, the compiler
// lifts half of the first round out of the loop.
INLINE void heavy_hash(w64 digest[4], LOCAL const Matrix *matrix, const w64 header[10], w64 nonce) {
    w64 message[10], first[4], mixed[4];
    UNROLL for (int i = 0; i < 10; i++) message[i] = header[i];
    message[NONCE_WORD] ^= nonce;
    cshake256(first, PROOF_OF_WORK_HASH, message, 10);
    mix_product(mixed, matrix, first);
    cshake256(digest, HEAVY_HASH, mixed, 4);
}
