// What a primitive must be in order to serve as a step of a chain.
//
// It is one function, `void NAME(UNIT x[], int size)`, which replaces a message of `size` bytes
// (32, 64 or 80) with its digest. Both are little-endian units. `STEP(UNIT, NAME)` follows it.
// One that needs a table takes that as a third argument, and is followed by `TABLE_STEP`.
//
// A UNIT is w32, w64, a Block of 128 bits, or u32 or u64 for a function that cannot use vectors.
#pragma once

#include "common/words.h"

#define MAX_MESSAGE_SIZE HEADER_SIZE
#define MAX_DIGEST_SIZE 64
#define MESSAGE_UNITS(unit_size) (MAX_MESSAGE_SIZE / (unit_size))

#ifdef __OPENCL_VERSION__
#include "chain/step_opencl.h"
#else
#include "chain/step_cpu.h"
#endif

// Word `i` of a message that is followed by `marker` and then by zeros without end.
INLINE w32 padded32(const w32 x[], int size, int i, u32 marker) {
    return i < MESSAGE_UNITS(4) && 4 * i < size ? x[i] : splat32(4 * i == size ? marker : 0);
}

INLINE w64 padded64(const w64 x[], int size, int i, u64 marker) {
    return i < MESSAGE_UNITS(8) && 8 * i < size ? x[i] : splat64(8 * i == size ? marker : 0);
}

INLINE u64 padded_scalar(const u64 x[], int size, int i, u64 marker) {
    return i < MESSAGE_UNITS(8) && 8 * i < size ? x[i] : 8 * i == size ? marker : 0;
}

INLINE Block padded_block(const Block x[], int size, int i, u32 marker) {
    if (i < MESSAGE_UNITS(16) && 16 * i < size) return x[i];
    return block_of(16 * i == size ? marker : 0, 0, 0, 0);
}
