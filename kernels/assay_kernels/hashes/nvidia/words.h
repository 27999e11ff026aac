// What a form may change on NVIDIA, beside `add32` of common/words.h.
#pragma once

#include "common/words.h"

// A rotation by 16 can move to the multiplier too, as two instructions: a dot product picks the
// upper half, and a product adds the lower. A form moves those whose `level` is at most its
// MULTIPLY_SWAP.
INLINE w32 swap_halves32(w32 x, int level) {
#if defined(NVIDIA) && MULTIPLY_SWAP && WIDTH == 1
    if (level <= MULTIPLY_SWAP) {
        const u32 upper = top_bits(x, 16);
        __asm__("mad.lo.u32 %0, %1, 0x10000, %2;" : "=r"(x) : "r"(x), "r"(upper));
        return x;
    }
#endif
    return rotr32(x, 16);
}

// A long loop overflows the instruction cache, but warps that stay together share each fetch. A
// form with LOCKSTEP waits for the group here. Unlike OpenCL's barrier, this one does not wait for
// threads that have run out of nonces and ended.
INLINE void keep_in_step(void) {
#if defined(NVIDIA) && LOCKSTEP
    __asm__ volatile("barrier.sync 0;");
#endif
}
