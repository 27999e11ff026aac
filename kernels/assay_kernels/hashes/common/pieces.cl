// An array of uint4 that lies in one buffer or in several. opencl/pieces.py defines EACH_PIECE and
// PIECE_LENGTH. With one piece, all this compiles to a plain pointer.
#pragma once

#include "common/words.h"

#define PIECE_COUNTED(number) +1
#define PIECE_NAMED(number) piece##number,
#define PIECE_DECLARED(number) GLOBAL uint4 *piece##number,
#define PIECES (0 EACH_PIECE(PIECE_COUNTED))

typedef struct {
    GLOBAL uint4 *starts[PIECES];
} Pieces;

// A kernel's parameters begin with the first of these, and the second makes `Pieces` of them.
#define PIECE_PARAMETERS EACH_PIECE(PIECE_DECLARED)
#define GIVEN_PIECES {{EACH_PIECE(PIECE_NAMED)}}

// Indexing `starts` by a variable would take it out of the registers.
INLINE GLOBAL uint4 *element_of(Pieces pieces, size_t index) {
    GLOBAL uint4 *start = pieces.starts[0];
    size_t before = 0;
    UNROLL for (int number = 1; number < PIECES; number++) {
        if (index >= number * PIECE_LENGTH) {
            start = pieces.starts[number];
            before = number * PIECE_LENGTH;
        }
    }
    return start + (index - before);
}
