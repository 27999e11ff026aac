// Shabal-512.
#pragma once

#include "chain/step.h"

// The 12 words of A, and the 16 each of B and C, after the blocks that state the digest's size.
TABLE u32 SHABAL_IV[44] = {
    0x20728dfd, 0x46c0bd53, 0xe782b699, 0x55304632, 0x71b4ef90, 0x0ea9e82c, 0xdbb930f1, 0xfad06b8b,
    0xbe0cae40, 0x8bd14410, 0x76d2adac, 0x28acab7f, 0xc1099cb7, 0x07b385f3, 0xe7442c26, 0xcc8ad640,
    0xeb6f56c7, 0x1ea81aa9, 0x73b9d314, 0x1de85d08, 0x48910a5a, 0x893b22db, 0xc5a0df44, 0xbbc4324e,
    0x72d2f240, 0x75941d99, 0x6d8bde82, 0xa1a7502b, 0xd9bf68d1, 0x58bad750, 0x56028cb2, 0x8134f359,
    0xb5d469d8, 0x941a8cc2, 0x418b2a6e, 0x04052780, 0x7f07d787, 0x5194358f, 0x3c60d665, 0xbe97d79a,
    0x950c3434, 0xaed9a06d, 0x2537dc8d, 0x7cdb5969,
};

INLINE void shabal_permute(w32 a[12], w32 b[16], const w32 c[16], const w32 m[16]) {
    UNROLL for (int i = 0; i < 16; i++) b[i] = rotl32(b[i], 17);
    UNROLL for (int i = 0; i < 48; i++) {
        const w32 mixed = a[i % 12] ^ c[(56 - i) % 16] ^ rotl32(a[(i + 11) % 12], 15) * 5;
        const w32 taps = m[i % 16] ^ b[(i + 13) % 16] ^ (b[(i + 9) % 16] & ~b[(i + 6) % 16]);
        a[i % 12] = mixed * 3 ^ taps;
        b[i % 16] = ~(rotl32(b[i % 16], 1) ^ a[i % 12]);
    }
    UNROLL for (int i = 0; i < 36; i++) a[i % 12] += c[(i + 3) % 16];
}

// The last block is taken four times, under the same number.
INLINE void shabal512(w32 x[], int size) {
    const int last = size / 64;
    w32 a[12], b[16], c[16], m[16];
    UNROLL for (int i = 0; i < 12; i++) a[i] = splat32(SHABAL_IV[i]);
    UNROLL for (int i = 0; i < 16; i++) {
        b[i] = splat32(SHABAL_IV[12 + i]);
        c[i] = splat32(SHABAL_IV[28 + i]);
    }
    NO_UNROLL for (int pass = 0; pass < last + 4; pass++) {
        const int block = pass < last ? pass : last;
        UNROLL for (int i = 0; i < 16; i++) {
            m[i] = block ? padded32(x, size, 16 + i, 0x80) : padded32(x, size, i, 0x80);
            b[i] += m[i];
        }
        a[0] ^= block + 1;
        shabal_permute(a, b, c, m);
        UNROLL for (int i = 0; i < 16; i++) {
            const w32 next = c[i] - m[i];
            c[i] = b[i];
            b[i] = next;
        }
    }
    UNROLL for (int i = 0; i < 16; i++) x[i] = c[i];
}

STEP(w32, shabal512)
