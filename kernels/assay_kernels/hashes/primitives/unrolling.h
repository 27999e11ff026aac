// Unrolling everything lets a GPU keep each word in a register and fold the padding in. A CPU
// gains next to nothing by it, and its compiler takes several times as long.
#pragma once

#include "common/words.h"

#if FULLY_UNROLLED
#define UNROLL_ON_GPU UNROLL
#else
#define FULLY_UNROLLED 0
#define UNROLL_ON_GPU NO_UNROLL
#endif
