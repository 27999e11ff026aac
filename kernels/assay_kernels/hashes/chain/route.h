// The chains of Quark and Animecoin, as data.
//
// A chain is three legs. Each runs two primitives and then one of two more, chosen by a bit of the
// second's digest. The first primitive hashes the header, and every other the digest before it.
#pragma once

#include "common/words.h"

typedef enum { BLAKE, BMW, GROESTL, JH, KECCAK, SKEIN } Primitive;
typedef enum { QUARK, ANIMECOIN } Coin;

typedef struct {
    Primitive first, second;
    Primitive side[2];  // if the bit is clear, and if it is set
} Leg;

#define LEGS 3
#define LATER_LEGS {GROESTL, JH, {BMW, BLAKE}}, {KECCAK, SKEIN, {JH, KECCAK}}

TABLE Leg ROUTES[][LEGS] = {
    [QUARK] = {{BLAKE, BMW, {SKEIN, GROESTL}}, LATER_LEGS},
    [ANIMECOIN] = {{BMW, BLAKE, {SKEIN, GROESTL}}, LATER_LEGS},
};

#define HEADER_WORDS (HEADER_SIZE / 8)
#define STATE_WORDS 8
#define NONCE_OFFSET 76

INLINE u32 side_of(u64 first_word) { return first_word >> 3 & 1; }

// The 32 most significant bits of the value of a chain's last digest.
INLINE u32 top_of(const u64 state[STATE_WORDS]) { return state[DIGEST_SIZE / 8 - 1] >> 32; }
