// Keccak-512, with the padding that it had before it became SHA-3.
#pragma once

#include "primitives/keccak_sponge.h"

INLINE void keccak512(w64 x[], int size) { keccak_sponge(x, size, 8, KECCAK_PADDING); }

STEP(w64, keccak512)
