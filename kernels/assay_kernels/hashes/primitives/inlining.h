// A GPU keeps an array in registers only if every function that takes it is inlined. A CPU is
// better off with one copy of a long function, which compiles sooner and stays in its caches.
#pragma once

#include "primitives/unrolling.h"

#if FULLY_UNROLLED
#define INLINE_ON_GPU INLINE
#else
#define INLINE_ON_GPU NO_INLINE
#endif
