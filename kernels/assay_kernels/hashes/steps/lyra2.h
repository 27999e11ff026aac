// Lyra2 as Lyra2REv2 uses it: time 1, four rows and four columns, and a digest of 32 bytes. The
// message is both password and salt. The sponge is BLAKE2b's round with no message.
#pragma once

#include "chain/step.h"
#include "primitives/blake2b.h"

#define LYRA_ROWS 4
#define LYRA_COLUMNS 4
#define LYRA_CELL_WORDS 12
#define EACH_CELL_WORD UNROLL for (int i = 0; i < LYRA_CELL_WORDS; i++)

typedef w64 LyraCell[LYRA_CELL_WORDS];
typedef LyraCell LyraRow[LYRA_COLUMNS];

INLINE void lyra_round(w64 state[16]) {
    w64 none[16];
    UNROLL for (int i = 0; i < 16; i++) none[i] = splat64(0);
    UNROLL for (int step = 0; step < 8; step++) blake2b_mix(state, none, 0, step);
}

INLINE void lyra_permute(w64 state[16]) {
    NO_UNROLL for (int round = 0; round < 12; round++) lyra_round(state);
}

// After password and salt come the sizes of digest, password and salt, the costs, and padding.
INLINE w64 lyra_input(const w64 x[], int size, int i) {
    const int words = size / 8;
    if (i < 2 * words) return x[i < words ? i : i - words];
    const u64 parameters[8] = {DIGEST_SIZE, size, size, 1, LYRA_ROWS, LYRA_COLUMNS, 0x80, 0};
    return splat64(parameters[i - 2 * words < 7 ? i - 2 * words : 7]);
}

INLINE void lyra_absorb(w64 state[16], const w64 x[], int size) {
    const int last = (2 * size + 48) / 64;
    UNROLL for (int i = 0; i < 16; i++) state[i] = splat64(i < 8 ? 0 : BLAKE2B_IV[i - 8]);
    NO_UNROLL for (int block = 0; block <= last; block++) {
        UNROLL for (int i = 0; i < 8; i++) state[i] ^= lyra_input(x, size, 8 * block + i);
        if (block == last) state[7] ^= (u64)1 << 56;
        lyra_permute(state);
    }
}

// Each row is written backwards. From row 2 on, the row two before is read and rewritten too.
INLINE void lyra_fill(w64 state[16], LyraRow rows[LYRA_ROWS]) {
    NO_UNROLL for (int column = 0; column < LYRA_COLUMNS; column++) {
        EACH_CELL_WORD rows[0][LYRA_COLUMNS - 1 - column][i] = state[i];
        lyra_round(state);
    }
    NO_UNROLL for (int row = 1; row < LYRA_ROWS; row++) {
        NO_UNROLL for (int column = 0; column < LYRA_COLUMNS; column++) {
            w64 *before = rows[row - 1][column], *again = rows[row % 2][column];
            EACH_CELL_WORD state[i] ^= before[i] + (row > 1 ? again[i] : splat64(0));
            lyra_round(state);
            EACH_CELL_WORD rows[row][LYRA_COLUMNS - 1 - column][i] = before[i] ^ state[i];
            if (row > 1) {
                EACH_CELL_WORD again[i] ^= state[(i + LYRA_CELL_WORDS - 1) % LYRA_CELL_WORDS];
            }
        }
    }
}

// Each lane chooses a row of its own. `chosen[row]` is all ones in the lanes that chose that row.
INLINE w64 lyra_read(LyraRow rows[LYRA_ROWS], const w64 chosen[LYRA_ROWS], int column, int i) {
    w64 word = splat64(0);
    UNROLL for (int row = 0; row < LYRA_ROWS; row++) word |= rows[row][column][i] & chosen[row];
    return word;
}

INLINE void lyra_wander(w64 state[16], LyraRow rows[LYRA_ROWS], w64 chosen[LYRA_ROWS]) {
    NO_UNROLL for (int row = 0; row < LYRA_ROWS; row++) {
        UNROLL for (u64 other = 0; other < LYRA_ROWS; other++)
            chosen[other] = -((((state[0] ^ other) & (LYRA_ROWS - 1)) - 1) >> 63);
        NO_UNROLL for (int column = 0; column < LYRA_COLUMNS; column++) {
            const w64 *before = rows[(row + LYRA_ROWS - 1) % LYRA_ROWS][column];
            EACH_CELL_WORD state[i] ^= before[i] + lyra_read(rows, chosen, column, i);
            lyra_round(state);
            EACH_CELL_WORD {
                const w64 turned = state[(i + LYRA_CELL_WORDS - 1) % LYRA_CELL_WORDS];
                rows[row][column][i] ^= state[i];
                UNROLL for (int other = 0; other < LYRA_ROWS; other++)
                    rows[other][column][i] ^= turned & chosen[other];
            }
        }
    }
}

INLINE void lyra2(w64 x[], int size) {
    w64 state[16], chosen[LYRA_ROWS];
    LyraRow rows[LYRA_ROWS];
    lyra_absorb(state, x, size);
    lyra_fill(state, rows);
    lyra_wander(state, rows, chosen);
    EACH_CELL_WORD state[i] ^= lyra_read(rows, chosen, 0, i);
    lyra_permute(state);
    UNROLL for (int i = 0; i < DIGEST_SIZE / 8; i++) x[i] = state[i];
}

STEP(w64, lyra2)
