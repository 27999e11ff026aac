// A step's table: in local memory on OpenCL, and static on the CPU. A program has at most one.
// The step defines the type Entry and TABLE_ENTRIES before it includes this, and `table_entry`.
#pragma once

#include "chain/step.h"

typedef LOCAL const Entry *Table;

INLINE Entry table_entry(u32 index);

#ifdef __OPENCL_VERSION__
// The whole group must call this.
INLINE void fill_table(LOCAL Entry *table) {
    NO_UNROLL for (u32 index = get_local_id(0); index < TABLE_ENTRIES; index += GROUP_SIZE)
        table[index] = table_entry(index);
    barrier(CLK_LOCAL_MEM_FENCE);
}
#else
#include <pthread.h>

static _Alignas(VECTOR_BYTES) Entry entries[TABLE_ENTRIES];

static void fill_table(void) {
    for (u32 index = 0; index < TABLE_ENTRIES; index++) entries[index] = table_entry(index);
}

// Filled on first use: at load time nobody has yet asked whether this instruction set can run.
INLINE Table filled_table(void) {
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_table);
    return entries;
}
#endif
