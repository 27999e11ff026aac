// Lets test_chain.py run one of the chain's primitives alone, in C or in OpenCL.
#include "chain/primitives.h"

#ifdef __OPENCL_VERSION__
KERNEL
#else
void
#endif
probe(GLOBAL u8 *message, u32 size, u32 primitive) {
#if ONLY_GROESTL  // which is quicker to compile
    primitive = GROESTL, size = 8 * STATE_WORDS;
#endif
    DECLARE_GROESTL_TABLE(table);
    groestl_fill(table);
    w64 x[HEADER_WORDS];
    for (u32 i = 0; i < size / 8; i++) x[i] = splat64(load64(message + 8 * i));
    if (size == HEADER_SIZE) apply_to_header(primitive, x);
    else apply(primitive, x, 0, table);
    for (u32 i = 0; i < STATE_WORDS; i++) store64(message + 8 * i, LANE64(x[i], LANES64 - 1));
}
