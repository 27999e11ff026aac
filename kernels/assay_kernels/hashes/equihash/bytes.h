// Zcash's headers have an odd size, so in a batch they lie at any address. A GPU faults on a word
// that is not aligned, and a CPU's compiler joins these bytes into one load.
#pragma once

#include "common/words.h"

INLINE u32 big_endian32(GLOBAL const u8 *bytes) {
    return (u32)bytes[0] << 24 | (u32)bytes[1] << 16 | (u32)bytes[2] << 8 | bytes[3];
}

INLINE u32 little_endian32(GLOBAL const u8 *bytes) {
    return (u32)bytes[3] << 24 | (u32)bytes[2] << 16 | (u32)bytes[1] << 8 | bytes[0];
}

INLINE u64 little_endian64(GLOBAL const u8 *bytes) {
    return (u64)little_endian32(bytes + 4) << 32 | little_endian32(bytes);
}
