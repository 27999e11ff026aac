// Skein-512-512.
#pragma once

#include "primitives/skein_blocks.h"

INLINE void skein512(w64 x[], int size) { skein_blocks(x, size, SKEIN_IV); }

STEP(w64, skein512)
