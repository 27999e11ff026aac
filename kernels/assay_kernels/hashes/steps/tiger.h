// Tiger (Anderson and Biham, 1996). Zeros extend its digest of 24 bytes to 64, as X16Rv2 has it.
#pragma once

#include "primitives/tiger_sboxes.h"

typedef u64 Entry;
#define TABLE_ENTRIES (4 * 256)
#include "chain/table.h"

TABLE u64 TIGER_IV[3] = {0x0123456789abcdef, 0xfedcba9876543210, 0xf096a5b4c3b2e187};

INLINE u64 table_entry(u32 index) { return TIGER_SBOXES[index]; }

INLINE void tiger_round(Table table, u64 *a, u64 *b, u64 *c, u64 word, u64 factor) {
    u64 even = 0, odd = 0;
    *c ^= word;
    UNROLL for (int i = 0; i < 4; i++) {
        even ^= table[256 * i + (u8)(*c >> 16 * i)];
        odd ^= table[256 * (3 - i) + (u8)(*c >> (16 * i + 8))];
    }
    *a -= even;
    *b = (*b + odd) * factor;
}

// The key schedule's 16 steps subtract, exclusive-or and add in turn, each the word before.
INLINE void tiger_schedule(u64 m[8]) {
    UNROLL for (int step = 0; step < 16; step++) {
        u64 *word = m + step % 8;
        const u64 before = m[(step + 7) % 8], shifted = ~m[(step + 6) % 8];
        if (step % 3 == 1) *word ^= before;
        else if (step % 3 == 2) *word += before;
        else if (step == 0) *word -= before ^ 0xa5a5a5a5a5a5a5a5;
        else if (step == 15) *word -= before ^ 0x0123456789abcdef;
        else *word -= before ^ (step % 2 ? shifted << 19 : shifted >> 23);
    }
}

INLINE void tiger(u64 x[], int size, Table table) {
    const int last = size / 64;
    u64 chain[3], v[3], m[8];
    UNROLL for (int i = 0; i < 3; i++) chain[i] = TIGER_IV[i];
    NO_UNROLL for (int block = 0; block <= last; block++) {
        UNROLL for (int i = 0; i < 8; i++) m[i] = padded_scalar(x, size, 8 * block + i, 1);
        if (block == last) m[7] = 8 * size;
        UNROLL for (int i = 0; i < 3; i++) v[i] = chain[i];
        UNROLL for (int i = 0; i < 24; i++) {
            if (i == 8 || i == 16) tiger_schedule(m);
            const u64 factor = 5 + i / 8 * 2;
            tiger_round(table, v + i % 3, v + (i + 1) % 3, v + (i + 2) % 3, m[i % 8], factor);
        }
        chain[0] ^= v[0];
        chain[1] = v[1] - chain[1];
        chain[2] += v[2];
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = i < 3 ? chain[i] : 0;
}

TABLE_STEP(u64, tiger)
