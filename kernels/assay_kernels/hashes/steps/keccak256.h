// Keccak-256, with the padding that it had before it became SHA-3.
#pragma once

#include "primitives/keccak_sponge.h"

INLINE void keccak256(w64 x[], int size) { keccak_sponge(x, size, 4, KECCAK_PADDING); }

STEP(w64, keccak256)
