// A step on OpenCL, where a work-item has one hash. `STEP(UNIT, NAME)` defines `run_NAME`.
#pragma once

typedef uint4 Block;

INLINE Block block_of(u32 a, u32 b, u32 c, u32 d) { return (Block)(a, b, c, d); }

// A state is ten u64 between steps. These move its 128 bits number `i` to and from units.
INLINE void load_u64(u64 x[], const u64 state[], int i) {
    x[2 * i] = state[2 * i];
    x[2 * i + 1] = state[2 * i + 1];
}

INLINE void store_u64(u64 state[], const u64 x[], int i) { load_u64(state, x, i); }

INLINE void load_u32(u32 x[], const u64 state[], int i) {
    UNROLL for (int j = 4 * i; j < 4 * i + 4; j++) x[j] = state[j / 2] >> j % 2 * 32;
}

INLINE void store_u32(u64 state[], const u32 x[], int i) {
    UNROLL for (int j = 2 * i; j < 2 * i + 2; j++) state[j] = upsample(x[2 * j + 1], x[2 * j]);
}

INLINE void load_Block(Block x[], const u64 state[], int i) {
    x[i] = as_uint4((ulong2)(state[2 * i], state[2 * i + 1]));
}

INLINE void store_Block(u64 state[], const Block x[], int i) {
    state[2 * i] = as_ulong2(x[i]).x;
    state[2 * i + 1] = as_ulong2(x[i]).y;
}

#define load_w32 load_u32
#define store_w32 store_u32
#define load_w64 load_u64
#define store_w64 store_u64

#define ON_UNITS(unit, call)                                                             \
    {                                                                                    \
        unit x[MESSAGE_UNITS(sizeof(unit))];                                             \
        UNROLL for (int i = 0; i < MESSAGE_UNITS(16); i++) load_##unit(x, state, i);     \
        call;                                                                            \
        UNROLL for (int i = 0; i < MAX_DIGEST_SIZE / 16; i++) store_##unit(state, x, i); \
    }

#define STEP(unit, name) INLINE void run_##name(u64 state[], int size) ON_UNITS(unit, name(x, size))
#define TABLE_STEP(unit, name) \
    INLINE void run_##name(u64 state[], int size, Table table) ON_UNITS(unit, name(x, size, table))
