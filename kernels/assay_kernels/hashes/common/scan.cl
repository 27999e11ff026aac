// What every scan kernel takes and gives.
#pragma once

#include "common/words.h"

typedef struct {
    u32 words[INPUT_SIZE / 4];  // little-endian, with zero for the nonce
} Header;

// `count` goes on rising when `nonces` is full, and the host then scans again in smaller pieces.
typedef struct {
    u32 count;
    u32 abandoned;
    u32 nonces[FOUND_CAPACITY];
} Found;

INLINE void report(GLOBAL Found *found, u32 nonce) {
    const u32 place = atomic_inc(&found->count);
    if (place < FOUND_CAPACITY) found->nonces[place] = nonce;
}
