// What the two forms of Groestl-512 have in common. Columns have row 0 in their lowest byte.
#pragma once

#include "common/words.h"

#define GROESTL_ROUNDS 14

// The last column of the initial state, which is the digest's size in bits. The others are zero.
#define GROESTL_IV ((u64)2 << 48)

// The last column of the padding, which is the count of blocks.
#define GROESTL_ONE_BLOCK ((u64)1 << 56)

// How far each row moves to the left, in P and in Q.
TABLE u8 GROESTL_SHIFT[2][8] = {{0, 1, 2, 3, 4, 5, 6, 11}, {1, 3, 5, 11, 0, 2, 4, 6}};
