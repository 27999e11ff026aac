// Hamsi-512. A block of 8 bytes is expanded to 16 words, and permuted with the chaining value.
#pragma once

#include "primitives/hamsi_code.h"
#include "primitives/logic3.h"

// For each nibble of a block and each word of the expansion, what its 16 values add. Those lie in
// 16 banks of a GPU, and in one or two vectors of a CPU.
typedef u32 Entry;
#define TABLE_ENTRIES (16 * 16 * 16)
#include "chain/table.h"

#define HAMSI_ROUNDS 6

TABLE u32 HAMSI_IV[16] = {
    0x73746565, 0x6c706172, 0x6b204172, 0x656e6265, 0x72672031, 0x302c2062, 0x75732032, 0x3434362c,
    0x20422d33, 0x30303120, 0x4c657576, 0x656e2d48, 0x65766572, 0x6c65652c, 0x2042656c, 0x6769756d,
};

// The constants of a round, and of a round for the last block.
TABLE u32 HAMSI_ALPHA[2][32] = {{
    0xff00f0f0, 0xccccaaaa, 0xf0f0cccc, 0xff00aaaa, 0xccccaaaa, 0xf0f0ff00, 0xaaaacccc, 0xf0f0ff00,
    0xf0f0cccc, 0xaaaaff00, 0xccccff00, 0xaaaaf0f0, 0xaaaaf0f0, 0xff00cccc, 0xccccf0f0, 0xff00aaaa,
    0xccccaaaa, 0xff00f0f0, 0xff00aaaa, 0xf0f0cccc, 0xf0f0ff00, 0xccccaaaa, 0xf0f0ff00, 0xaaaacccc,
    0xaaaaff00, 0xf0f0cccc, 0xaaaaf0f0, 0xccccff00, 0xff00cccc, 0xaaaaf0f0, 0xff00aaaa, 0xccccf0f0,
}, {
    0xcaf9639c, 0x0ff0f9c0, 0x639c0ff0, 0xcaf9f9c0, 0x0ff0f9c0, 0x639ccaf9, 0xf9c00ff0, 0x639ccaf9,
    0x639c0ff0, 0xf9c0caf9, 0x0ff0caf9, 0xf9c0639c, 0xf9c0639c, 0xcaf90ff0, 0x0ff0639c, 0xcaf9f9c0,
    0x0ff0f9c0, 0xcaf9639c, 0xcaf9f9c0, 0x639c0ff0, 0x639ccaf9, 0x0ff0f9c0, 0x639ccaf9, 0xf9c00ff0,
    0xf9c0caf9, 0x639c0ff0, 0xf9c0639c, 0x0ff0caf9, 0xcaf90ff0, 0xf9c0639c, 0xcaf9f9c0, 0x0ff0639c,
}};

// The words that the linear layer mixes after it has mixed the eight diagonals.
TABLE u8 HAMSI_QUARTETS[4][4] = {{0, 2, 5, 7}, {16, 19, 21, 22}, {9, 11, 12, 14}, {25, 26, 28, 31}};

INLINE u32 table_entry(u32 index) {
    const u32 nibble = index / 256, word = index / 16 % 16;
    u32 sum = 0;
    for (int bit = 0; bit < 4; bit++)
        if (index >> bit & 1) sum ^= HAMSI_CODE[16 * (4 * nibble + bit) + word];
    return sum;
}

// Each lane's choice among 16 entries, by its lowest four bits.
INLINE w32 hamsi_look_up(Table choices, w32 bits) {
#if defined(__OPENCL_VERSION__)
    return choices[bits & 15];
#elif VECTOR_BYTES == 64
    return (w32)_mm512_permutexvar_epi32((__m512i)bits, *(const __m512i *)choices);
#elif VECTOR_BYTES == 32
    const __m256 low = _mm256_permutevar8x32_ps(((const __m256 *)choices)[0], (__m256i)bits);
    const __m256 high = _mm256_permutevar8x32_ps(((const __m256 *)choices)[1], (__m256i)bits);
    return (w32)_mm256_blendv_ps(low, high, (__m256)(bits << 28));
#else
    UNROLL for (int lane = 0; lane < LANES32; lane++) bits[lane] = choices[bits[lane] & 15];
    return bits;
#endif
}

INLINE void hamsi_expand(Table table, w32 m[16], w32 first, w32 second) {
    UNROLL for (int i = 0; i < 16; i++) m[i] = splat32(0);
    NO_UNROLL for (int nibble = 0; nibble < 8; nibble++, first >>= 4, second >>= 4) {
        UNROLL for (int i = 0; i < 16; i++) {
            Table choices = table + 256 * nibble + 16 * i;
            m[i] ^= hamsi_look_up(choices, first) ^ hamsi_look_up(choices + 8 * 256, second);
        }
    }
}

// Serpent's third S-box, bitsliced, in seven gates of three inputs.
INLINE void hamsi_sbox(w32 *a, w32 *b, w32 *c, w32 *d) {
    const w32 p = LOGIC3_32(XOR_AND, *d, *a, *c), q = LOGIC3_32(XOR_ANDNOT, *b, *a, p);
    const w32 r = LOGIC3_32(XOR3, *a, *c, p);
    *a = LOGIC3_32(XOR3, *b, *c, p);
    *d = LOGIC3_32(XNOR_OR, r, *b, p);
    *b = LOGIC3_32(CHOOSE_OR_NOT, *d, q, p);
    *c = LOGIC3_32(CHOOSE, *d, p, q);
}

// Serpent's linear transformation.
INLINE void hamsi_mix(w32 *a, w32 *b, w32 *c, w32 *d) {
    *a = rotl32(*a, 13);
    *c = rotl32(*c, 3);
    *b = rotl32(LOGIC3_32(XOR3, *b, *a, *c), 1);
    *d = rotl32(LOGIC3_32(XOR3, *d, *c, *a << 3), 7);
    *a = rotl32(LOGIC3_32(XOR3, *a, *b, *d), 5);
    *c = rotl32(LOGIC3_32(XOR3, *c, *d, *b << 7), 22);
}

INLINE void hamsi_round(w32 s[32], CONSTANT u32 alpha[32], u32 round) {
    UNROLL for (int i = 0; i < 32; i++) s[i] ^= alpha[i] ^ (i == 1 ? round : 0);
    UNROLL for (int i = 0; i < 8; i++) hamsi_sbox(s + i, s + 8 + i, s + 16 + i, s + 24 + i);
    UNROLL for (int i = 0; i < 8; i++)
        hamsi_mix(s + i, s + 8 + (i + 1) % 8, s + 16 + (i + 2) % 8, s + 24 + (i + 3) % 8);
    UNROLL for (int i = 0; i < 4; i++) {
        CONSTANT u8 *at = HAMSI_QUARTETS[i];
        hamsi_mix(s + at[0], s + at[1], s + at[2], s + at[3]);
    }
}

// The last block is the big-endian count of bits, and has twice the rounds.
INLINE void hamsi512(w32 x[], int size, Table table) {
    const int last = size / 8 + 1;
    w32 chain[16], m[16], s[32];
    UNROLL for (int i = 0; i < 16; i++) chain[i] = splat32(HAMSI_IV[i]);
    NO_UNROLL for (int block = 0; block <= last; block++) {
        const bool is_last = block == last;
        const w32 second = padded32(x, size, 2 * block + 1, 0);
        hamsi_expand(table, m, padded32(x, size, 2 * block, 0x80),
                     is_last ? swap32(splat32(8 * size)) : second);
        // The state's four rows are a chequerboard of pairs of words from the two.
        UNROLL for (int i = 0; i < 32; i++)
            s[i] = ((i / 2 ^ i / 8) & 1 ? chain : m)[i / 4 * 2 + i % 2];
        NO_UNROLL for (int round = 0; round < HAMSI_ROUNDS << is_last; round++)
            hamsi_round(s, HAMSI_ALPHA[is_last], round);
        UNROLL for (int i = 0; i < 16; i++) chain[i] ^= s[i < 8 ? i : 8 + i];
    }
    UNROLL for (int i = 0; i < 16; i++) x[i] = swap32(chain[i]);
}

TABLE_STEP(w32, hamsi512)
