// The kernels that Ethash and KawPow share. Each supplies `make_seed`, `make_digest`, `fill_l1`,
// and `mix_slots`, in which a team takes AT_ONCE hashes from their seeds to their mixes.
#pragma once

INLINE Team join_team(LOCAL Slot *slots) {
    const u32 lane = get_local_id(0) % TEAM_SIZE;
    const Team team = {slots + (get_local_id(0) - lane), lane};
    return team;
}

// Every thread brings an input, but only the team's first `lanes` get its proof.
INLINE Proof prove(Team team, u32 lanes, const u32 input[INPUT_WORDS], u32 height, Dataset dataset,
                   LOCAL const u32 *l1) {
    LOCAL Slot *own = team.slots + team.lane;
    u32 seed[SEED_WORDS];
    make_seed(seed, input);
    UNROLL for (int i = 0; i < SEED_WORDS; i++) own->seed[i] = seed[i];
    wait_for_team();

    NO_UNROLL for (u32 first = 0; first < lanes; first += AT_ONCE)
        mix_slots(team, team.slots + first, height, dataset, l1);
    wait_for_team();

    Proof proof;
    UNROLL for (int i = 0; i < SEED_WORDS; i++) seed[i] = own->seed[i];
    UNROLL for (int i = 0; i < MIX_WORDS; i++) proof.mix[i] = own->mix[i];
    make_digest(&proof, seed);
    return proof;
}

#ifdef HASH
// A whole team for each header answers a small batch soonest.
KERNEL hash(PIECE_PARAMETERS Sizes sizes, GLOBAL const EpochHeader *headers, GLOBAL Proof *proofs,
            u32 count) {
    LOCAL Slot slots[GROUP_SIZE];
    LOCAL u32 l1[LOCAL_L1_WORDS];
    const Dataset dataset = {GIVEN_PIECES, sizes};
    fill_l1(l1, dataset);
    const Team team = join_team(slots);
    const u32 index = get_global_id(0) / TEAM_SIZE;
    const EpochHeader header = headers[min(index, count - 1)];
    const Proof proof = prove(team, 1, header.words, header.words[HEIGHT_WORD], dataset, l1);
    if (index < count && !team.lane) proofs[index] = proof;
}
#else
#include "common/scan.cl"

KERNEL scan(PIECE_PARAMETERS Sizes sizes, EpochHeader header, u32 first, u32 count, u32 top,
            GLOBAL Found *found) {
    LOCAL Slot slots[GROUP_SIZE];
    LOCAL u32 l1[LOCAL_L1_WORDS];
    const Dataset dataset = {GIVEN_PIECES, sizes};
    fill_l1(l1, dataset);
    const Team team = join_team(slots);
    for (u32 start = get_group_id(0) * GROUP_SIZE; start < count; start += get_global_size(0)) {
        const u32 index = start + get_local_id(0);
        u32 input[INPUT_WORDS];
        UNROLL for (int i = 0; i < INPUT_WORDS; i++) input[i] = header.words[i];
        input[NONCE_WORD] = first + index;
        const Proof proof = prove(team, TEAM_SIZE, input, header.words[HEIGHT_WORD], dataset, l1);
        if (index < count && swap32(proof.digest[0]) <= top) report(found, first + index);
    }
}
#endif
