// SHA-512 (FIPS 180-4).
#pragma once

#include "primitives/unrolling.h"

#define SHA512_STEPS 80

TABLE u64 SHA512_IV[8] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
};

TABLE u64 SHA512_K[SHA512_STEPS] = {
    0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc,
    0x3956c25bf348b538, 0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118,
    0xd807aa98a3030242, 0x12835b0145706fbe, 0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2,
    0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235, 0xc19bf174cf692694,
    0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
    0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5,
    0x983e5152ee66dfab, 0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4,
    0xc6e00bf33da88fc2, 0xd5a79147930aa725, 0x06ca6351e003826f, 0x142929670a0e6e70,
    0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed, 0x53380d139d95b3df,
    0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
    0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30,
    0xd192e819d6ef5218, 0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8,
    0x19a4c116b8d2d0c8, 0x1e376c085141ab53, 0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8,
    0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373, 0x682e6ff3d6b2b8a3,
    0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
    0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b,
    0xca273eceea26619c, 0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178,
    0x06f067aa72176fba, 0x0a637dc5a2c898a6, 0x113f9804bef90dae, 0x1b710b35131c471b,
    0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc, 0x431d67c49c100d4c,
    0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817,
};

// Makes word `step` of the schedule, in the place of the one sixteen before it.
INLINE void sha512_expand(w64 w[16], int step) {
    const w64 x = w[(step + 1) % 16], y = w[(step + 14) % 16];
    const w64 s0 = rotr64(x, 1) ^ rotr64(x, 8) ^ x >> 7;
    const w64 s1 = rotr64(y, 19) ^ rotr64(y, 61) ^ y >> 6;
    w[step % 16] += w[(step + 9) % 16] + s0 + s1;
}

// The eight variables stay in place and their names move, coming round every eight steps.
INLINE void sha512_step(w64 v[8], w64 input, int step) {
#define V(name) v[(SHA512_STEPS + name - step) % 8]
    const w64 a = V(0), e = V(4);
    const w64 s0 = rotr64(a, 28) ^ rotr64(a, 34) ^ rotr64(a, 39);
    const w64 s1 = rotr64(e, 14) ^ rotr64(e, 18) ^ rotr64(e, 41);
    const w64 t = V(7) + input + (V(6) ^ (e & (V(5) ^ V(6)))) + s1;
    V(3) += t;
    V(7) = t + (V(1) ^ ((a ^ V(1)) & (V(1) ^ V(2)))) + s0;
#undef V
}

// The first sixteen steps stand outside the loop, so that the compiler folds in the padding and
// lifts out those that precede the nonce.
INLINE void sha512_compress_peeled(w64 state[8], w64 w[16]) {
    w64 v[8];
    UNROLL for (int i = 0; i < 8; i++) v[i] = state[i];
    UNROLL for (int i = 0; i < 16; i++) sha512_step(v, w[i] + SHA512_K[i], i);
    UNROLL_ON_GPU for (int first = 16; first < SHA512_STEPS; first += 16) {
        UNROLL for (int i = 0; i < 16; i++) {
            sha512_expand(w, i);
            sha512_step(v, w[i] + SHA512_K[first + i], i);
        }
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] += v[i];
}

// Shorter code, for where it is used many times over. Both overwrite the block.
INLINE void sha512_compress(w64 state[8], w64 w[16]) {
    w64 v[8];
    UNROLL for (int i = 0; i < 8; i++) v[i] = state[i];
    NO_UNROLL for (int first = 0; first < SHA512_STEPS; first += 16) {
        if (first) {
            UNROLL for (int i = 0; i < 16; i++) sha512_expand(w, i);
        }
        UNROLL for (int i = 0; i < 16; i++) sha512_step(v, w[i] + SHA512_K[first + i], i);
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] += v[i];
}
