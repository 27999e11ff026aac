// Blue Midnight Wish 256.
#pragma once

#include "chain/step.h"

typedef w32 BmwWord;
typedef u32 BmwScalar;
#define bmw_splat splat32
#define bmw_rotl rotl32

#define BMW_IV(i) (0x40414243 + (i) * 0x04040404)
#define BMW_CLOSING 0xaaaaaaa0
#define BMW_STEP 0x05555555

// The specification's s0 to s3 (a right shift, a left shift and two rotations each), and r1 to r7.
TABLE u8 BMW_S[4][4] = {{1, 3, 4, 19}, {1, 2, 8, 23}, {2, 1, 12, 25}, {2, 2, 15, 29}};
TABLE u8 BMW_R[7] = {3, 7, 13, 16, 19, 23, 27};

#include "primitives/bmw.h"

INLINE void bmw256(w32 x[], int size) {
    const int last = size / 64;
    w32 m[16], h[16];
    bmw_start(h);
    UNROLL_ON_GPU for (int block = 0; block <= last + 1; block++) {
        if (block <= last) {
            UNROLL for (int i = 0; i < 16; i++) m[i] = padded32(x, size, 16 * block + i, 0x80);
            if (block == last) m[14] = splat32(8 * size);
        } else {
            bmw_close(h, m);
        }
        bmw_compress(h, m);
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = h[8 + i];
}

STEP(w32, bmw256)
