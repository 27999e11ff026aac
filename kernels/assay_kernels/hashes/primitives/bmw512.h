// Blue Midnight Wish 512 as in the second round of the SHA-3 contest.
#pragma once

#include "primitives/unrolling.h"

// Word i of the chaining value for the message, and for the closing compression.
#define BMW_IV(i) (0x8081828384858687 + (i) * 0x0808080808080808)
#define BMW_CLOSING(i) (0xaaaaaaaaaaaaaaa0 + (i))

// The specification's s0 to s3: a right shift, a left shift and two rotations each.
TABLE u8 BMW_S[4][4] = {{1, 3, 4, 37}, {1, 2, 13, 43}, {2, 1, 19, 53}, {2, 2, 28, 59}};

// The rotations r1 to r7.
TABLE u8 BMW_R[7] = {5, 11, 27, 32, 37, 43, 53};

// The shifts of f2; a negative one is to the right.
TABLE int BMW_HIGH_SHIFT[8] = {5, -7, -5, -1, -3, 6, -4, -11};
TABLE int BMW_Q_SHIFT[8] = {-5, 8, 5, 5, 0, -6, 6, 2};
TABLE int BMW_LOW_SHIFT[8] = {8, -6, 6, 4, -3, -4, -7, -2};

INLINE w64 bmw_shift(w64 x, int left) { return left < 0 ? x >> -left : x << left; }

INLINE w64 bmw_s(w64 x, int n) {
    if (n >= 4) return x ^ (x >> (n - 3));
    CONSTANT u8 *by = BMW_S[n];
    return (x >> by[0]) ^ (x << by[1]) ^ rotl64(x, by[2]) ^ rotl64(x, by[3]);
}

INLINE void bmw_f0(w64 q[32], const w64 m[16], const w64 h[16]) {
    w64 t[16];
    UNROLL for (int i = 0; i < 16; i++) t[i] = m[i] ^ h[i];
    q[0] = t[5] - t[7] + t[10] + t[13] + t[14];
    q[1] = t[6] - t[8] + t[11] + t[14] - t[15];
    q[2] = t[0] + t[7] + t[9] - t[12] + t[15];
    q[3] = t[0] - t[1] + t[8] - t[10] + t[13];
    q[4] = t[1] + t[2] + t[9] - t[11] - t[14];
    q[5] = t[3] - t[2] + t[10] - t[12] + t[15];
    q[6] = t[4] - t[0] - t[3] - t[11] + t[13];
    q[7] = t[1] - t[4] - t[5] - t[12] - t[14];
    q[8] = t[2] - t[5] - t[6] + t[13] - t[15];
    q[9] = t[0] - t[3] + t[6] - t[7] + t[14];
    q[10] = t[8] - t[1] - t[4] - t[7] + t[15];
    q[11] = t[8] - t[0] - t[2] - t[5] + t[9];
    q[12] = t[1] + t[3] - t[6] - t[9] + t[10];
    q[13] = t[2] + t[4] + t[7] + t[10] + t[11];
    q[14] = t[3] - t[5] + t[8] - t[11] - t[12];
    q[15] = t[12] - t[4] - t[6] - t[9] + t[13];
    UNROLL for (int i = 0; i < 16; i++) q[i] = bmw_s(q[i], i % 5) + h[(i + 1) % 16];
}

INLINE void bmw_f1(w64 q[32], const w64 m[16], const w64 h[16]) {
    w64 turned[16];
    UNROLL for (int i = 0; i < 16; i++) turned[i] = rotl64(m[i], i + 1);

    // expand2 adds every second word unchanged, so that part of it is a sliding sum.
    w64 plain[2] = {splat64(0), splat64(0)};
    UNROLL for (int i = 0; i < 14; i++) plain[i % 2] += q[i];

    UNROLL for (int j = 0; j < 16; j++) {
        w64 sum = turned[j] + turned[(j + 3) % 16] - turned[(j + 10) % 16];
        sum = (sum + (u64)(j + 16) * 0x0555555555555555) ^ h[(j + 7) % 16];
        if (j < 2) {
            UNROLL for (int i = 0; i < 16; i++) sum += bmw_s(q[j + i], (i + 1) % 4);
        } else {
            plain[j % 2] += q[j + 12] - q[j - 2];
            sum += plain[j % 2];
            UNROLL for (int i = 0; i < 7; i++) sum += rotl64(q[j + 2 * i + 1], BMW_R[i]);
            sum += bmw_s(q[j + 14], 4) + bmw_s(q[j + 15], 5);
        }
        q[16 + j] = sum;
    }
}

// Replaces the block `m` with the next chaining value, which the closing compression takes as
// its block.
INLINE void bmw_f2(const w64 q[32], w64 m[16]) {
    w64 low = splat64(0);
    UNROLL for (int i = 16; i < 24; i++) low ^= q[i];
    w64 high = low;
    UNROLL for (int i = 24; i < 32; i++) high ^= q[i];

    UNROLL for (int i = 0; i < 8; i++) {
        m[i] ^= bmw_shift(high, BMW_HIGH_SHIFT[i]) ^ bmw_shift(q[16 + i], BMW_Q_SHIFT[i]);
        m[i] += low ^ q[24 + i] ^ q[i];
    }
    UNROLL for (int i = 0; i < 8; i++) {
        m[8 + i] ^= high ^ q[24 + i];
        m[8 + i] += rotl64(m[(i + 4) % 8], i + 9);
        m[8 + i] += bmw_shift(low, BMW_LOW_SHIFT[i]) ^ q[16 + (i + 7) % 8] ^ q[8 + i];
    }
}

// Replaces a message of `words` little-endian words, at most 14, with its digest.
INLINE void bmw512(w64 *x, int words) {
    w64 m[16], h[16], q[32];
    UNROLL for (int i = 0; i < 16; i++) m[i] = i < words ? x[i] : splat64(0);
    m[words] = splat64(0x80);
    m[15] = splat64(64 * words);

    UNROLL_ON_GPU for (int closing = 0; closing < 2; closing++) {
        UNROLL for (u64 i = 0; i < 16; i++)
            h[i] = splat64(closing ? BMW_CLOSING(i) : BMW_IV(i));
        bmw_f0(q, m, h);
        bmw_f1(q, m, h);
        bmw_f2(q, m);
    }
    UNROLL for (int i = 0; i < 8; i++) x[i] = m[8 + i];
}
