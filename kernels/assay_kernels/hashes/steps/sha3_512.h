// SHA3-512 (FIPS 202).
#pragma once

#include "primitives/keccak_sponge.h"

INLINE void sha3_512(w64 x[], int size) { keccak_sponge(x, size, 8, SHA3_PADDING); }

STEP(w64, sha3_512)
