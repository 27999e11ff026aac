// Unrolling all of a hash's rounds lets a GPU keep every word in a register and fold the padding
// in. A CPU gains next to nothing by it, and the compiler takes several times as long.
#pragma once

#include "common/words.h"

#if FULLY_UNROLLED
#define UNROLL_ON_GPU UNROLL
#else
#define UNROLL_ON_GPU NO_UNROLL
#endif
