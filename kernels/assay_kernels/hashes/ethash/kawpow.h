// KawPow's steps. Its state is the registers of 16 lanes.
#pragma once

#include "ethash/dataset.h"
#include "ethash/program.h"

#define KAWPOW_PARENTS 512
#define KAWPOW_LANES 16
#define KAWPOW_ROW_WORDS (KAWPOW_LANES * LANE_ROW_WORDS)
#define KAWPOW_SEED_WORDS 8
#define KECCAK800_ROUNDS 22

TABLE char KAWPOW_PADDING[] = "rAVENCOINKAWPOW";  // the small r is part of the consensus

// Keccak-f[800] is Keccak-f[1600] on words of half the size, with two rounds fewer.
INLINE void keccak800_round(u32 state[25], int round) {
    u32 parity[5], moved[25];
    UNROLL for (int x = 0; x < 5; x++)
        parity[x] = state[x] ^ state[x + 5] ^ state[x + 10] ^ state[x + 15] ^ state[x + 20];
    UNROLL for (int lane = 0; lane < 25; lane++) {
        const int x = lane % 5, y = lane / 5;
        const u32 word = state[lane] ^ parity[(x + 4) % 5] ^ rotate_left(parity[(x + 1) % 5], 1);
        moved[y + (2 * x + 3 * y) % 5 * 5] = lane ? rotate_left(word, KECCAK_RHO[lane] % 32) : word;
    }
    UNROLL for (int lane = 0; lane < 25; lane++) {
        const u32 *row = moved + lane / 5 * 5;
        state[lane] = moved[lane] ^ (~row[(lane + 1) % 5] & row[(lane + 2) % 5]);
    }
    state[0] ^= (u32)KECCAK_IOTA[round];
}

INLINE void keccak800(u32 digest[8], const u32 *message, int words) {
    u32 state[25];
    UNROLL for (int i = 0; i < 25; i++)
        state[i] = i < words ? message[i] : KAWPOW_PADDING[i - words];
    NO_UNROLL for (int round = 0; round < KECCAK800_ROUNDS; round++) keccak800_round(state, round);
    UNROLL for (int i = 0; i < 8; i++) digest[i] = state[i];
}

INLINE void kawpow_seed(u32 seed[KAWPOW_SEED_WORDS], const u32 input[INPUT_WORDS]) {
    keccak800(seed, input, INPUT_WORDS);
}

INLINE void kawpow_fill(u32 registers[REGISTERS], LOCAL const u32 *seed, u32 lane) {
    Kiss99 random = kiss99_seeded(seed[0], seed[1], lane, lane);
    UNROLL for (int i = 0; i < REGISTERS; i++) registers[i] = draw(&random);
}

// Which part of the row a lane takes.
INLINE u32 kawpow_part(u32 lane, u32 read) { return (lane ^ read) % KAWPOW_LANES; }

INLINE u32 kawpow_fold_lane(const u32 registers[REGISTERS]) {
    u32 hash = FNV_BASIS;
    UNROLL for (int i = 0; i < REGISTERS; i++) hash = fnv1a(hash, registers[i]);
    return hash;
}

// Word n of the mix comes from lanes n and n + 8.
INLINE u32 kawpow_fold_pair(u32 low, u32 high) { return fnv1a(fnv1a(FNV_BASIS, low), high); }

INLINE void kawpow_digest(Proof *proof, const u32 seed[KAWPOW_SEED_WORDS]) {
    u32 message[KAWPOW_SEED_WORDS + MIX_WORDS];
    UNROLL for (int i = 0; i < KAWPOW_SEED_WORDS; i++) message[i] = seed[i];
    UNROLL for (int i = 0; i < MIX_WORDS; i++) message[KAWPOW_SEED_WORDS + i] = proof->mix[i];
    keccak800(proof->digest, message, KAWPOW_SEED_WORDS + MIX_WORDS);
}
