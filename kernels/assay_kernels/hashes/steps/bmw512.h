// Blue Midnight Wish 512.
#pragma once

#include "chain/step.h"

typedef w64 BmwWord;
typedef u64 BmwScalar;
#define bmw_splat splat64
#define bmw_rotl rotl64

#define BMW_IV(i) (0x8081828384858687 + (i) * 0x0808080808080808)
#define BMW_CLOSING 0xaaaaaaaaaaaaaaa0
#define BMW_STEP 0x0555555555555555

// The specification's s0 to s3 (a right shift, a left shift and two rotations each), and r1 to r7.
TABLE u8 BMW_S[4][4] = {{1, 3, 4, 37}, {1, 2, 13, 43}, {2, 1, 19, 53}, {2, 2, 28, 59}};
TABLE u8 BMW_R[7] = {5, 11, 27, 32, 37, 43, 53};

#include "primitives/bmw.h"

INLINE void bmw512(w64 x[], int size) {
    w64 m[16], h[16];
    UNROLL for (int i = 0; i < 15; i++) m[i] = padded64(x, size, i, 0x80);
    m[15] = splat64(8 * size);
    bmw_start(h);
    UNROLL_ON_GPU for (int closing = 0; closing < 2; closing++) {
        if (closing) bmw_close(h, m);
        bmw_compress(h, m);
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = h[8 + i];
}

STEP(w64, bmw512)
