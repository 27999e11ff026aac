// A GPU reads memory fastest when neighbouring threads read neighbouring bytes. So a *team* of
// TEAM_SIZE threads works on each hash, and each of its *lanes* takes 16 bytes of every row.
#pragma once

#include "ethash/dataset.h"

// A hash's own thread puts its seed here, and the team its mix.
typedef struct {
    u32 seed[SEED_WORDS];
    u32 mix[MIX_WORDS];
    u32 posted;  // for `from_lane`; it also spreads the slots over the banks
} Slot;

typedef struct {
    LOCAL Slot *slots;  // one for each lane
    u32 lane;
} Team;

// On NVIDIA a team lies within a warp. Elsewhere the whole group must make these calls together.
#ifdef NVIDIA
INLINE void wait_for_team(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

INLINE u32 from_lane(Team team, u32 value, u32 lane) {
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, 0xffffffff;"
                     : "=r"(value)
                     : "r"(value), "r"(lane), "n"((32 - TEAM_SIZE) << 8 | 31));
    return value;
}
#else
INLINE void wait_for_team(void) { barrier(CLK_LOCAL_MEM_FENCE); }

INLINE u32 from_lane(Team team, u32 value, u32 lane) {
    team.slots[team.lane].posted = value;
    wait_for_team();
    value = team.slots[lane % TEAM_SIZE].posted;
    wait_for_team();
    return value;
}
#endif
