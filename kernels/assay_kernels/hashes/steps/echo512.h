// ECHO-512: AES writ large, in which each of 16 cells is a block. They lie column by column.
// Also built for avx2-vaes.
#pragma once

#include "primitives/aes_round.h"

#define ECHO_ROUNDS 10

// AES's MixColumns, on the bytes at each place in four cells.
INLINE void echo_mix(Block mixed[4], Block a, Block b, Block c, Block d) {
    const Block ab = a ^ b, bc = b ^ c, cd = c ^ d;
    const Block ab2 = doubled_block(ab), bc2 = doubled_block(bc), cd2 = doubled_block(cd);
    mixed[0] = ab2 ^ bc ^ d;
    mixed[1] = bc2 ^ cd ^ a;
    mixed[2] = cd2 ^ ab ^ d;
    mixed[3] = ab2 ^ bc2 ^ cd2 ^ ab ^ c;
}

// The key starts at the count of the message's bits, and rises by one for each cell.
INLINE void echo_round(Table table, Block cells[16], Block *key) {
    const Block zero = block_of(0, 0, 0, 0);
    Block x[16];
    UNROLL for (int i = 0; i < 16; i++) {
        x[i] = aes_round(table, aes_round(table, cells[i], *key), zero);
        *key += block_of(1, 0, 0, 0);
    }
    UNROLL for (int i = 0; i < 16; i += 4)
        echo_mix(cells + i, x[i], x[(i + 5) % 16], x[(i + 10) % 16], x[(i + 15) % 16]);
}

// The chaining value fills eight cells, and the message's block the others.
INLINE void echo512(Block x[], int size, Table table) {
    Block cells[16], key = block_of(8 * size, 0, 0, 0);
    UNROLL for (int i = 0; i < 8; i++) cells[i] = block_of(512, 0, 0, 0);
    UNROLL for (int i = 0; i < 6; i++) cells[8 + i] = padded_block(x, size, i, 0x80);
    cells[14] = block_of(0, 0, 0, 512 << 16);
    cells[15] = key;
    UNROLL for (int i = 0; i < 4; i++) x[i] = cells[i] ^ cells[8 + i];
    NO_UNROLL for (int round = 0; round < ECHO_ROUNDS; round++) echo_round(table, cells, &key);
    UNROLL for (int i = 0; i < 4; i++) x[i] ^= cells[i] ^ cells[8 + i];
}

TABLE_STEP(Block, echo512)
