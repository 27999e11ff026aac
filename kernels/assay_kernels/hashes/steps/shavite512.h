// SHAvite-3-512 as its second-round specification has it. The reference code of that round differs.
// Also built for avx2-vaes.
#pragma once

#include "primitives/aes_round.h"

#define SHAVITE_ROUNDS 14

TABLE u32 SHAVITE_IV[16] = {
    0x72fccdd8, 0x79ca4727, 0x128a077b, 0x40d55aec, 0xd1901a06, 0x430ae307, 0xb29f5cd1, 0xdf07fbfc,
    0x8e45d73d, 0x681ab538, 0xbde86578, 0xdd577e47, 0xe275eade, 0x502d9fcd, 0xb9357178, 0x022a4b9a,
};

// Turns the eight keys of an even round into those of the odd `round` after it. Four keys take in
// the count of bits, each at its own place in a block whose last word is complemented.
INLINE void shavite_odd_keys(Table table, Block keys[8], int round, u32 bits) {
    UNROLL for (int i = 0; i < 8; i++) {
        keys[i] = aes_round(table, one_word_on(keys[i], keys[i]), keys[(i + 7) % 8]);
        if (i == 0 && round == 1) keys[i] ^= block_of(bits, 0, 0, ~0u);
        if (i == 1 && round == 5) keys[i] ^= block_of(0, 0, 0, ~bits);
        if (i == 7 && round == 9) keys[i] ^= block_of(0, 0, bits, ~0u);
        if (i == 6 && round == 13) keys[i] ^= block_of(0, bits, 0, ~0u);
    }
}

INLINE void shavite_even_keys(Block keys[8]) {
    UNROLL for (int i = 0; i < 8; i++) keys[i] ^= one_word_on(keys[(i + 6) % 8], keys[(i + 7) % 8]);
}

INLINE void shavite_round(Table table, Block state[4], const Block keys[8]) {
    Block mixed[2];
    UNROLL for (int side = 0; side < 2; side++) {
        Block x = state[2 * side + 1] ^ keys[4 * side];
        UNROLL for (int i = 1; i < 4; i++) x = aes_round(table, x, keys[4 * side + i]);
        mixed[side] = aes_round(table, x, state[2 * side]);
    }
    state[2] = state[1];
    state[0] = state[3];
    state[1] = mixed[0];
    state[3] = mixed[1];
}

// The message is the key. Its block ends with the counts of its own bits and of the digest's.
INLINE void shavite512(Block x[], int size, Table table) {
    const u32 bits = 8 * size;
    Block keys[8], iv[4], state[4];
    UNROLL for (int i = 0; i < 6; i++) keys[i] = padded_block(x, size, i, 0x80);
    keys[6] = block_of(0, 0, 0, bits << 16);
    keys[7] = block_of(0, 0, 0, 512 << 16);
    UNROLL for (int i = 0; i < 4; i++) {
        CONSTANT u32 *words = SHAVITE_IV + 4 * i;
        state[i] = iv[i] = block_of(words[0], words[1], words[2], words[3]);
    }
    // With `<` in place of `!=`, NVIDIA's compiler (driver 580) leaves this loop after one pass.
    NO_UNROLL for (int round = 0; round != SHAVITE_ROUNDS; round += 2) {
        shavite_round(table, state, keys);
        shavite_odd_keys(table, keys, round + 1, bits);
        shavite_round(table, state, keys);
        shavite_even_keys(keys);
    }
    UNROLL for (int i = 0; i < 4; i++) x[i] = iv[i] ^ state[i];
}

TABLE_STEP(Block, shavite512)
