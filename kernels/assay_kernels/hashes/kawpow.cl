// KawPow on OpenCL. The host may define PROGRAM as one period's list of STEP(...), which compiles
// to straight code on registers. Otherwise the program is written here and interpreted.
#include "ethash/kawpow.h"

#define TEAM_SIZE KAWPOW_LANES
#define SEED_WORDS KAWPOW_SEED_WORDS
#define PARENTS KAWPOW_PARENTS
#define make_seed kawpow_seed
#define make_digest kawpow_digest

#include "ethash/dataset.cl"
#include "ethash/teams.cl"

// Threads that read different copies of the L1 never meet in a bank.
#define LOCAL_L1_WORDS (L1_WORDS * L1_COPIES)

INLINE void fill_l1(LOCAL u32 *l1, GLOBAL const uint4 *parts) {
    for (u32 i = get_local_id(0); i < LOCAL_L1_WORDS; i += GROUP_SIZE)
        l1[i] = ((GLOBAL const u32 *)parts)[i / L1_COPIES];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE uint4 fetch(Team team, Dataset dataset, u32 first_register, u32 read) {
    const u32 row = from_lane(team, reduce(first_register, dataset.sizes.rows), read);
    return read_part(dataset, row * TEAM_SIZE + kawpow_part(team.lane, read));
}

INLINE void mix_slots(Team team, LOCAL Slot *slots, u32 height, Dataset dataset,
                      LOCAL const u32 *l1) {
#ifndef PROGRAM
    Instruction program[STEPS];
    write_program(program, height);
#endif
    l1 += team.lane % L1_COPIES;
    u32 registers[AT_ONCE][REGISTERS], parts[AT_ONCE][LANE_ROW_WORDS];
    UNROLL for (int n = 0; n < AT_ONCE; n++) {
        kawpow_fill(registers[n], slots[n].seed, team.lane);
#if EARLY
        unpack(parts[n], fetch(team, dataset, registers[n][0], 0));
#endif
    }
    NO_UNROLL for (u32 read = 0; read < ROW_READS; read++) {
#if !EARLY
        UNROLL for (int n = 0; n < AT_ONCE; n++)
            unpack(parts[n], fetch(team, dataset, registers[n][0], read));
#endif
        UNROLL for (int n = 0; n < AT_ONCE; n++) {
#ifdef PROGRAM
#define STEP(operation, a, b, to, merge, rotation) \
    execute((Instruction){operation, a, b, to, merge, rotation}, registers[n], l1, parts[n]);
            PROGRAM
#else
            NO_UNROLL for (int step = 0; step < STEPS; step++)
                execute(program[step], registers[n], l1, parts[n]);
#endif
#if EARLY
            if (read + 1 < ROW_READS)
                unpack(parts[n], fetch(team, dataset, registers[n][0], read + 1));
#endif
        }
    }
    UNROLL for (int n = 0; n < AT_ONCE; n++) {
        const u32 low = kawpow_fold_lane(registers[n]);
        const u32 high = from_lane(team, low, team.lane + MIX_WORDS);
        if (team.lane < MIX_WORDS) slots[n].mix[team.lane] = kawpow_fold_pair(low, high);
    }
}

#include "ethash/kernels.cl"
