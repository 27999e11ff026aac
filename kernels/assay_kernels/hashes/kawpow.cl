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

#define LOCAL_L1_WORDS (L1_WORDS * L1_COPIES)

INLINE void fill_l1(LOCAL u32 *l1, Dataset dataset) {
    for (u32 i = get_local_id(0); i < LOCAL_L1_WORDS; i += GROUP_SIZE)
        l1[i] = l1_of(dataset)[i / L1_COPIES];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE uint4 fetch(Team team, Dataset dataset, u32 first_register, u32 read) {
    const u32 row = from_lane(team, reduce(first_register, dataset.sizes.rows), read);
    return read_part(dataset, row * TEAM_SIZE + kawpow_part(team.lane, read));
}

// Either the steps that merge the row in, which come last, or all the others.
INLINE void run_steps(bool of_row, const Instruction *program, u32 registers[REGISTERS],
                      LOCAL const u32 *l1, const u32 part[LANE_ROW_WORDS]) {
#ifdef PROGRAM
#define STEP(operation, a, b, to, merge, rotation) \
    if ((operation == READ_ROW) == of_row)         \
        execute((Instruction){operation, a, b, to, merge, rotation}, registers, l1, part);
    PROGRAM
#else
    const int split = STEPS - LANE_ROW_WORDS;
    NO_UNROLL for (int step = of_row ? split : 0; step < (of_row ? STEPS : split); step++)
        execute(program[step], registers, l1, part);
#endif
}

INLINE void mix_slots(Team team, LOCAL Slot *slots, u32 height, Dataset dataset,
                      LOCAL const u32 *l1) {
    Instruction program[STEPS];
#ifndef PROGRAM
    write_program(program, height);
#endif
    l1 += team.lane % L1_COPIES;
    u32 registers[AT_ONCE][REGISTERS], parts[AT_ONCE][LANE_ROW_WORDS];
    UNROLL for (int n = 0; n < AT_ONCE; n++) kawpow_fill(registers[n], slots[n].seed, team.lane);

    NO_UNROLL for (u32 read = 0; read < ROW_READS; read++) {
        UNROLL for (int n = 0; n < AT_ONCE; n++)
            unpack(parts[n], fetch(team, dataset, registers[n][0], read));
        // This always holds, but a compiler cannot tell. It must then leave these steps between
        // the reads and their first use, where they fill the wait for memory.
        if (read < dataset.sizes.rows.value) {
            UNROLL for (int n = 0; n < AT_ONCE; n++)
                run_steps(false, program, registers[n], l1, parts[n]);
        }
        UNROLL for (int n = 0; n < AT_ONCE; n++)
            run_steps(true, program, registers[n], l1, parts[n]);
    }
    UNROLL for (int n = 0; n < AT_ONCE; n++) {
        const u32 low = kawpow_fold_lane(registers[n]);
        const u32 high = from_lane(team, low, team.lane + MIX_WORDS);
        if (team.lane < MIX_WORDS) slots[n].mix[team.lane] = kawpow_fold_pair(low, high);
    }
}

#include "ethash/kernels.cl"
