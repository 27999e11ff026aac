// Skein-512-256.
#pragma once

#include "primitives/skein_blocks.h"

TABLE u64 SKEIN256_IV[8] = {
    0xccd044a12fdb3e13, 0xe83590301a79a9eb, 0x55aea0614f816e6f, 0x2a2767a4ae9b94db,
    0xec06025e74dd7683, 0xe7a436cdc4746251, 0xc36fbaf9393ad185, 0x3eedba1833edfc13,
};

INLINE void skein256(w64 x[], int size) { skein_blocks(x, size, SKEIN256_IV); }

STEP(w64, skein256)
