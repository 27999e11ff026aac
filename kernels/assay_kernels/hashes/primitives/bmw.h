// Blue Midnight Wish as in the second round of the SHA-3 contest, for either size of word.
// bmw256.h and bmw512.h define what differs, so one program cannot hold both.
#pragma once

#include "primitives/unrolling.h"

// The shifts of f2; a negative one is to the right.
TABLE int BMW_HIGH_SHIFT[8] = {5, -7, -5, -1, -3, 6, -4, -11};
TABLE int BMW_Q_SHIFT[8] = {-5, 8, 5, 5, 0, -6, 6, 2};
TABLE int BMW_LOW_SHIFT[8] = {8, -6, 6, 4, -3, -4, -7, -2};

INLINE BmwWord bmw_shift(BmwWord x, int left) { return left < 0 ? x >> -left : x << left; }

INLINE BmwWord bmw_s(BmwWord x, int n) {
    if (n >= 4) return x ^ (x >> (n - 3));
    CONSTANT u8 *by = BMW_S[n];
    return (x >> by[0]) ^ (x << by[1]) ^ bmw_rotl(x, by[2]) ^ bmw_rotl(x, by[3]);
}

INLINE void bmw_f0(BmwWord q[32], const BmwWord m[16], const BmwWord h[16]) {
    BmwWord t[16];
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

INLINE void bmw_f1(BmwWord q[32], const BmwWord m[16], const BmwWord h[16]) {
    BmwWord turned[16];
    UNROLL for (int i = 0; i < 16; i++) turned[i] = bmw_rotl(m[i], i + 1);

    // expand2 adds every second word unchanged, so that part of it is a sliding sum.
    BmwWord plain[2] = {bmw_splat(0), bmw_splat(0)};
    UNROLL for (int i = 0; i < 14; i++) plain[i % 2] += q[i];

    UNROLL for (int j = 0; j < 16; j++) {
        BmwWord sum = turned[j] + turned[(j + 3) % 16] - turned[(j + 10) % 16];
        sum = (sum + bmw_splat(j + 16) * BMW_STEP) ^ h[(j + 7) % 16];
        if (j < 2) {
            UNROLL for (int i = 0; i < 16; i++) sum += bmw_s(q[j + i], (i + 1) % 4);
        } else {
            plain[j % 2] += q[j + 12] - q[j - 2];
            sum += plain[j % 2];
            UNROLL for (int i = 0; i < 7; i++) sum += bmw_rotl(q[j + 2 * i + 1], BMW_R[i]);
            sum += bmw_s(q[j + 14], 4) + bmw_s(q[j + 15], 5);
        }
        q[16 + j] = sum;
    }
}

// Replaces the block `m` with the next chaining value.
INLINE void bmw_f2(const BmwWord q[32], BmwWord m[16]) {
    BmwWord low = bmw_splat(0);
    UNROLL for (int i = 16; i < 24; i++) low ^= q[i];
    BmwWord high = low;
    UNROLL for (int i = 24; i < 32; i++) high ^= q[i];

    UNROLL for (int i = 0; i < 8; i++) {
        m[i] ^= bmw_shift(high, BMW_HIGH_SHIFT[i]) ^ bmw_shift(q[16 + i], BMW_Q_SHIFT[i]);
        m[i] += low ^ q[24 + i] ^ q[i];
    }
    UNROLL for (int i = 0; i < 8; i++) {
        m[8 + i] ^= high ^ q[24 + i];
        m[8 + i] += bmw_rotl(m[(i + 4) % 8], i + 9);
        m[8 + i] += bmw_shift(low, BMW_LOW_SHIFT[i]) ^ q[16 + (i + 7) % 8] ^ q[8 + i];
    }
}

INLINE void bmw_start(BmwWord h[16]) {
    UNROLL for (BmwScalar i = 0; i < 16; i++) h[i] = bmw_splat(BMW_IV(i));
}

// Overwrites the block.
INLINE void bmw_compress(BmwWord h[16], BmwWord m[16]) {
    BmwWord q[32];
    bmw_f0(q, m, h);
    bmw_f1(q, m, h);
    bmw_f2(q, m);
    UNROLL for (int i = 0; i < 16; i++) h[i] = m[i];
}

// The closing compression takes the chaining value as its block, and a constant in its place.
INLINE void bmw_close(BmwWord h[16], BmwWord m[16]) {
    UNROLL for (BmwScalar i = 0; i < 16; i++) {
        m[i] = h[i];
        h[i] = bmw_splat(BMW_CLOSING + i);
    }
}
