// The items that take each side of a chain's branches.
#pragma once

#include "common/words.h"

// A branch has a place for each of the launch's `count` items. Side 0 fills them from the front,
// and side 1 from the back. The places follow this struct, as OpenCL C has no flexible arrays.
// A list's number is twice its branch's, plus its side.
typedef struct {
    u32 lengths[2 * MAX_BRANCHES];
} Lists;

INLINE GLOBAL u32 *place_of(GLOBAL Lists *lists, u32 count, u32 list, u32 position) {
    GLOBAL u32 *places = (GLOBAL u32 *)(lists + 1);
    return places + list / 2 * count + (list % 2 ? count - 1 - position : position);
}

#ifdef NVIDIA
// Increments of one counter queue up, and would take longer than the hashing. So among the threads
// of a warp that chose the same side, the first claims positions for all.
INLINE u32 claim_position(GLOBAL u32 lengths[2], u32 side) {
    u32 active, set, below, first = 0;
    __asm__ volatile("activemask.b32 %0;" : "=r"(active));
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                     : "=r"(set)
                     : "r"(side), "r"(active));
    __asm__("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    const u32 alike = side ? set : active & ~set, rank = popcount(alike & below);
    if (rank == 0) first = atomic_add(&lengths[side], popcount(alike));
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;"
                     : "+r"(first)
                     : "r"(31 - clz(alike & -alike)), "r"(active));
    return first + rank;
}
#else
INLINE u32 claim_position(GLOBAL u32 lengths[2], u32 side) { return atomic_inc(&lengths[side]); }
#endif

// Puts an item on the side of `branch` that its latest digest chooses.
INLINE void enlist(GLOBAL Lists *lists, u32 count, u32 branch, u32 item, u64 first_word) {
    const u32 side = first_word >> 3 & 1;
    const u32 position = claim_position(lists->lengths + 2 * branch, side);
    *place_of(lists, count, 2 * branch + side, position) = item;
}
