// The two uses of cSHAKE256 (NIST SP 800-185) between which kHeavyHash has its product.
#pragma once

#include "primitives/keccak.h"

#define CSHAKE_PADDING 0x04
#define CSHAKE_BLOCK_WORDS 17

// A customisation fills the first block. This is the state after that of "ProofOfWorkHash".
TABLE u64 PROOF_OF_WORK_HASH[25] = {
    0x113cff0da1f6d83d, 0x29bf8855b7027e3c, 0x1e5f2e720efb44d2, 0x1ba5a4a3f59869a0,
    0x7b2fafca875e2d65, 0x4aef61d629dce246, 0x183a981ead415b10, 0x776bf60c789bc29c,
    0xf8ebf13388663140, 0x2e651c3c43285ff0, 0x0f96070540f14a0e, 0x44e367875b299152,
    0xec70f1a425b13715, 0xe6c85d8f82e9da89, 0xb21a601f85b4b223, 0x3485549064a36a46,
    0x8f06dd1c7a2f851a, 0xc1a2021d563bb142, 0xba1de5e4451668e4, 0xd102574105095f8d,
    0x89ca4e849bcecf4a, 0x48b09427a8742edb, 0xb1fcce9ce78b5272, 0x5d1129cf82afa5bc,
    0x02b97c786f824383,
};

// And this is the state after that of "HeavyHash".
TABLE u64 HEAVY_HASH[25] = {
    0x3ad74c52b2248509, 0x79629b0e2f9f4216, 0x7a14ff4816c7f8ee, 0x11a75f4c80056498,
    0xe720e0df44eecede, 0x72c7d82e14f34069, 0xc100ff2a938935ba, 0x5e219040250fc462,
    0x8039f9a60dcf6a48, 0xa0bcaa9f792a3d0c, 0xf431c05dd0a9a226, 0xd31f4cc354c18c3f,
    0x6c6b7d01a769cc3d, 0x2ec65bd3562493e4, 0x4ef74b3a99cdb044, 0x774c86835434f2b0,
    0x87e961b036bc9416, 0x7e8f1db17765cc07, 0xea8fdb80bac46d39, 0xb992f2d37b34ca58,
    0xc776c5048481b957, 0x47c39f675112c22e, 0x92bb399db5290c0a, 0x549ae0312f9fc615,
    0x1619327d10b9da35,
};

// The message has `words` words, which is less than a block.
INLINE void cshake256(w64 digest[4], CONSTANT u64 customised[25], const w64 *message, int words) {
    w64 state[25];
    UNROLL for (int i = 0; i < 25; i++) {
        const w64 padded = i < words ? message[i] : splat64(i == words ? CSHAKE_PADDING : 0);
        state[i] = padded ^ customised[i];
    }
    state[CSHAKE_BLOCK_WORDS - 1] ^= (u64)1 << 63;
    keccak_permute_peeled(state);
    UNROLL for (int i = 0; i < 4; i++) digest[i] = state[i];
}
