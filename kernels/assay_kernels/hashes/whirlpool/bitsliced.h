// Whirlpool without tables. Each 32-bit lane works on four hashes at once.
//
// The state is 64 *planes*. Plane 8c + b holds bit b of column c, with row r of hash h at bit
// 4r + h. Moving a column down is then a rotation, and mixing a row only adds planes together.
#pragma once

#include "whirlpool/circuits.h"
#include "whirlpool/definition.h"

#define PLANES 64
#define HASHES_PER_LANE 4
#define SLICED_HASHES (HASHES_PER_LANE * LANES32)

// The bits of a plane that hold a row, where `bit` is 1, and otherwise none.
#define IN_ROW(bit, row) (-(bit) & 0xfu << HASHES_PER_LANE * (row))

// Horner's rule in the field: sum = 2 sum + term, modulo x^8 + x^4 + x^3 + x^2 + 1.
INLINE void double_and_add(w32 sum[8], const w32 term[8]) {
    const w32 carry = sum[7];
    UNROLL for (int bit = 7; bit > 0; bit--)
        sum[bit] = sum[bit - 1] ^ term[bit] ^ (0x1d >> bit & 1 ? carry : splat32(0));
    sum[0] = carry ^ term[0];
}

// Each factor of the matrix is a sum of 1, 2, 4 and 8. BACK(n) is the column that meets factor n.
#define BACK(n) columns[(column - (n)) & 7][bit]

INLINE void mix_rows(w32 state[PLANES], w32 columns[8][8], bool whirlpool_t) {
    w32 by_parity[2][8];
    UNROLL for (int column = 0; column < 2; column++)
        UNROLL for (int bit = 0; bit < 8; bit++)
            by_parity[column][bit] = BACK(0) ^ BACK(2) ^ BACK(4) ^ BACK(6);

    UNROLL for (int column = 0; column < 8; column++) {
        w32 sum[8], fours[8], twos[8], ones[8];
        UNROLL for (int bit = 0; bit < 8; bit++) {
            const w32 odd = by_parity[~column & 1][bit], even = by_parity[column & 1][bit];
            //                       1 1 3 1 5 8 9 5     1 1 4 1 8 5 2 9
            sum[bit] = whirlpool_t ? BACK(5) ^ BACK(6) : BACK(4) ^ BACK(7);
            fours[bit] = whirlpool_t ? BACK(4) ^ BACK(7) : BACK(2) ^ BACK(5);
            twos[bit] = whirlpool_t ? BACK(2) : BACK(6);
            ones[bit] = odd ^ (whirlpool_t ? even ^ BACK(5) : BACK(0));
        }
        double_and_add(sum, fours);
        double_and_add(sum, twos);
        double_and_add(sum, ones);
        UNROLL for (int bit = 0; bit < 8; bit++) state[8 * column + bit] = sum[bit];
    }
}

INLINE void sliced_round(w32 state[PLANES], bool whirlpool_t) {
    w32 columns[8][8];
    UNROLL for (int column = 0; column < 8; column++) {
        circuit_s_box(columns[column], state + 8 * column);
        if (column == 0) continue;
        UNROLL for (int bit = 0; bit < 8; bit++)
            columns[column][bit] = rotl32(columns[column][bit], HASHES_PER_LANE * column);
    }
    mix_rows(state, columns, whirlpool_t);
}

// Exchanges bit j of word i with bit i of word j. It turns 32 half rows, those of row r and hash h
// at 4r + h, into the planes of their four columns, and back.
static void transpose(w32 words[32]) {
    u32 mask = 0xffff;
    UNROLL for (int step = 16; step; step /= 2, mask ^= mask << step)
        UNROLL for (int pair = 0; pair < 16; pair++) {
            const int i = pair + (pair & -step);
            const w32 difference = (words[i] >> step ^ words[i + step]) & mask;
            words[i] ^= difference << step;
            words[i + step] ^= difference;
        }
}

// Where `transpose` wants the nth 32 bits of a block of one of a lane's hashes.
INLINE int place_of(int n, int hash) { return 32 * (n % 2) + HASHES_PER_LANE * (n / 2) + hash; }

// Not inlined, so that it is compiled once for the key and the state.
NO_INLINE void shared_round(w32 state[PLANES], bool whirlpool_t) {
    sliced_round(state, whirlpool_t);
}

INLINE void sliced_compress(w32 chain[PLANES], w32 state[PLANES], bool whirlpool_t) {
    w32 key[PLANES];
    for (int plane = 0; plane < PLANES; plane++) {
        key[plane] = chain[plane];
        state[plane] = chain[plane] ^= state[plane];
    }
    NO_UNROLL for (int round = 0; round < ROUNDS; round++) {
        shared_round(key, whirlpool_t);
        shared_round(state, whirlpool_t);
        NO_UNROLL for (int column = 0; column < 8; column++) {
            const u32 byte = s_box(8 * round + column);
            UNROLL for (int bit = 0; bit < 8; bit++)
                state[8 * column + bit] ^= key[8 * column + bit] ^= IN_ROW(byte >> bit & 1, 0);
        }
    }
    for (int plane = 0; plane < PLANES; plane++) chain[plane] ^= state[plane];
}

// Hashes up to SLICED_HASHES of `count` headers.
INLINE void sliced_hash(GLOBAL const u8 *headers, GLOBAL u8 *digests, size_t count, u32 variant) {
    w32 chain[PLANES] = {0}, words[PLANES];
    NO_UNROLL for (int block = 0; block < 2; block++) {
        NO_UNROLL for (int n = 0; n < 16; n++)
            NO_UNROLL for (int hash = 0; hash < HASHES_PER_LANE; hash++) {
                const size_t at = 64 * block + 4 * n, first = hash * LANES32;
                words[place_of(n, hash)] =
                    at < HEADER_SIZE && first < count
                        ? gather32(headers + first * HEADER_SIZE + at, HEADER_SIZE, count - first)
                        : splat32(padding_row(at / 8) >> 32 * (n % 2));
            }
        NO_UNROLL for (int plane = 0; plane < PLANES; plane += 32) transpose(words + plane);
        sliced_compress(chain, words, variant == WHIRLPOOL_T);
    }

    if (variant == FOLDED)
        for (int plane = 0; plane < PLANES; plane++)
            chain[plane] ^= chain[plane] >> HASHES_PER_LANE * FOLD_DISTANCE;
    NO_UNROLL for (int plane = 0; plane < PLANES; plane += 32) transpose(chain + plane);
    NO_UNROLL for (size_t first = 0; first < SLICED_HASHES && first < count; first += LANES32)
        NO_UNROLL for (int n = 0; n < DIGEST_SIZE / 4; n++)
            scatter32(digests + first * DIGEST_SIZE + 4 * n, DIGEST_SIZE, count - first,
                      chain[place_of(n, first / LANES32)]);
}

// A Midstate as planes, in which all four hashes are alike.
typedef struct {
    u32 start[PLANES];
    u32 keys[ROUNDS][PLANES];
} SlicedMidstate;

INLINE u32 plane_of(const u64 rows[8], int plane) {
    u32 bits = 0;
    for (int row = 0; row < 8; row++) bits |= IN_ROW((u32)(rows[row] >> plane) & 1, row);
    return bits;
}

INLINE void slice_midstate(GLOBAL SlicedMidstate *sliced, const Midstate *midstate) {
    NO_UNROLL for (int plane = 0; plane < PLANES; plane++) {
        sliced->start[plane] = plane_of(midstate->start, plane);
        NO_UNROLL for (int round = 0; round < ROUNDS; round++)
            sliced->keys[round][plane] = plane_of(midstate->keys[round], plane);
    }
}

// Tries the SLICED_HASHES nonces from `first`, which is a multiple of four. If the top 32 bits of
// the value for nonce `first + 4n + h` are at most `top`, bit h of lane n of the result is set.
INLINE w32 sliced_scan(CONSTANT SlicedMidstate *midstate, u32 first, u32 top, u32 variant) {
    w32 nonces, state[PLANES];
    UNROLL for (int lane = 0; lane < LANES32; lane++)
        LANE32(nonces, lane) = first + HASHES_PER_LANE * lane;
    UNROLL for (int plane = 0; plane < PLANES; plane++)
        state[plane] = splat32(midstate->start[plane]);
    // The two lowest bits of the nonce count a lane's hashes.
    state[32] ^= 0xau << HASHES_PER_LANE * NONCE_ROW;
    state[33] ^= 0xcu << HASHES_PER_LANE * NONCE_ROW;
    UNROLL for (int bit = 2; bit < 32; bit++)
        state[32 + bit] ^= IN_ROW(nonces >> bit & 1, NONCE_ROW);

    NO_UNROLL for (int round = 0; round < ROUNDS; round++) {
        sliced_round(state, variant == WHIRLPOOL_T);
        UNROLL for (int plane = 0; plane < PLANES; plane++)
            state[plane] ^= midstate->keys[round][plane];
    }

    // Subtracts each value from `top`, from the lowest bit up, keeping only the borrow.
    w32 borrow = splat32(0);
    UNROLL for (int bit = 0; bit < 32; bit++) {
        w32 value = state[32 + bit];
        if (variant == FOLDED) value ^= value >> HASHES_PER_LANE * FOLD_DISTANCE;
        borrow = majority32(borrow, value, splat32((top >> bit & 1) - 1));
    }
    return ~borrow >> HASHES_PER_LANE * TOP_ROW & 0xf;
}
