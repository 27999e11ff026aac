// Deals a stage's items out to *crews*: threads that take neighbouring items together.
#pragma once

#include "common/words.h"

#if defined(NVIDIA) && defined(BANK_BYTES)
// A group with a banked table has a unit to itself, and its warps run at different speeds. With
// equal shares the slowest would finish alone, so each warp takes a turn whenever it is free.
#define CREW_SIZE 32
#define CREW_IS_WARP 1

// The whole group must call this.
INLINE void start_turns(LOCAL u32 *taken) {
    if (get_local_id(0) == 0) *taken = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE u32 next_turn(LOCAL u32 *taken, u32 own_turns) {
    u32 turn = get_local_id(0) % CREW_SIZE ? 0 : atomic_inc(taken);
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(turn));
    return turn;
}

// The compiler makes faster code for a warp that it knows to be whole.
INLINE void gather_crew(void) { __asm__ volatile("bar.warp.sync 0xffffffff;"); }
#else
#define CREW_SIZE GROUP_SIZE
#define CREW_IS_WARP 0

INLINE void start_turns(LOCAL u32 *taken) {}

INLINE u32 next_turn(LOCAL u32 *taken, u32 own_turns) { return own_turns; }

INLINE void gather_crew(void) {
#if FULLY_UNROLLED && !defined(BANK_BYTES)
    // Unrolled steps outgrow the instruction cache, and warps in step fetch them only once.
    // Round a banked table, warps should drift apart, so that some compute while others read.
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
#endif

// The place of the first item that this crew takes next, after `own_turns` of its own.
INLINE u32 next_start(LOCAL u32 *taken, u32 own_turns) {
    return (next_turn(taken, own_turns) * get_num_groups(0) + get_group_id(0)) * CREW_SIZE;
}
