// Ethash on OpenCL. Each lane holds four words of a hash's state.
#include "ethash/ethash.h"

#define TEAM_SIZE (ETHASH_ROW_WORDS / 4)
#define SEED_WORDS ETHASH_SEED_WORDS
#define PARENTS ETHASH_PARENTS
#define make_seed ethash_seed
#define make_digest ethash_digest

#include "ethash/dataset.cl"
#include "ethash/teams.cl"

// Only KawPow has an L1.
#define LOCAL_L1_WORDS 1
#define fill_l1(l1, dataset)

INLINE void mix_slots(Team team, LOCAL Slot *slots, u32 height, Dataset dataset,
                      LOCAL const u32 *l1) {
    u32 states[AT_ONCE][4], firsts[AT_ONCE];
    UNROLL for (int n = 0; n < AT_ONCE; n++) {
        firsts[n] = slots[n].seed[0];
        UNROLL for (int i = 0; i < 4; i++) states[n][i] = slots[n].seed[team.lane % 4 * 4 + i];
    }
    NO_UNROLL for (u32 read = 0; read < ROW_READS; read += 4) {
        UNROLL for (int word = 0; word < 4; word++) {
            u32 parts[AT_ONCE][4];
            UNROLL for (int n = 0; n < AT_ONCE; n++) {
                u32 row = ethash_row(dataset.sizes.rows, firsts[n], read + word, states[n][word]);
                row = from_lane(team, row, read / 4);
                unpack(parts[n], read_part(dataset, row * TEAM_SIZE + team.lane));
            }
            UNROLL for (int n = 0; n < AT_ONCE; n++) {
                UNROLL for (int i = 0; i < 4; i++) states[n][i] = fnv1(states[n][i], parts[n][i]);
            }
        }
    }
    UNROLL for (int n = 0; n < AT_ONCE; n++) slots[n].mix[team.lane] = ethash_fold(states[n]);
}

#include "ethash/kernels.cl"
