// The items that take each side of each branch.
#pragma once

#include "chain/route.h"

// A branch has a place for each of the launch's `count` items. Side 0 fills them from the front,
// and side 1 from the back. The places follow this struct, as OpenCL C has no flexible arrays.
typedef struct {
    u32 lengths[LEGS][2];
} Lists;

INLINE GLOBAL u32 *place_of(GLOBAL Lists *lists, u32 count, u32 leg, u32 side, u32 position) {
    GLOBAL u32 *places = (GLOBAL u32 *)(lists + 1);
    return places + leg * count + (side ? count - 1 - position : position);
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

INLINE void enlist(GLOBAL Lists *lists, u32 count, u32 leg, u32 side, u32 item) {
    *place_of(lists, count, leg, side, claim_position(lists->lengths[leg], side)) = item;
}
