// What a form may change on NVIDIA, beside `add32` of common/words.h.
#pragma once

#include "common/words.h"

// A right shift is the upper half of a product, so it too can move to the multiplier. A form moves
// those whose `level` is at most its MULTIPLY_SHIFT.
INLINE w32 shift_right32(w32 x, int bits, int level) {
#if defined(NVIDIA) && MULTIPLY_SHIFT && WIDTH == 1
    if (level <= MULTIPLY_SHIFT) {
        u32 one;
        __asm__("mov.u32 %0, %%nctaid.z;" : "=r"(one));
        __asm__("mul.hi.u32 %0, %1, %2;" : "=r"(x) : "r"(x), "r"(one << (32 - bits)));
        return x;
    }
#endif
    return x >> bits;
}

// A long loop overflows the instruction cache, but warps that stay together share each fetch. A
// form waits for the group wherever `level` is at most its LOCKSTEP. Unlike OpenCL's barrier, this
// one does not wait for threads that have run out of nonces and ended.
INLINE void keep_in_step(int level) {
#if defined(NVIDIA) && LOCKSTEP
    if (level <= LOCKSTEP) __asm__ volatile("barrier.sync 0;");
#endif
}
