// Checks a solution of Equihash 200,9, Zcash's proof of work.
//
// A solution is 512 indices, the leaves of a binary tree. Each stands for a hash of 200 bits. Under
// a node of height h the hashes must XOR to zero in their first 20h bits. Under the root they must
// in all 200.
#pragma once

#include "equihash/bytes.h"
#include "primitives/blake2b.h"

#define HASH_BITS 200
#define HEIGHT 9
#define COLLISION_BITS (HASH_BITS / (HEIGHT + 1))
#define INDEX_BITS (COLLISION_BITS + 1)
#define LEAVES (1 << HEIGHT)

#define PREFIX_AT 140    // after the header's own fields, which are what the hashes depend on
#define PREFIX 0xfd4005  // the solution's size, 1,344, as Bitcoin writes sizes
#define SOLUTION_AT (PREFIX_AT + 3)

// algorithms/headers.py has these faults, and the personalisations, in the same order.
enum { VALID, WRONG_PREFIX, REPEATED_INDEX, OUT_OF_ORDER, NO_COLLISION };

TABLE char PERSONALISATIONS[][9] = {
    "ZcashPoW", "BgoldPoW", "BitcoinZ", "Safecoin", "ZelProof", "ZERO_PoW",
};

// This reads the four bytes that end with the index, so as never to pass the end of the solution.
INLINE u32 index_at(GLOBAL const u8 *header, u32 leaf) {
    const u32 end = 8 * SOLUTION_AT + (leaf + 1) * INDEX_BITS;
    return big_endian32(header + (end + 7) / 8 - 4) >> -end % 8 & ((1 << INDEX_BITS) - 1);
}

// An open hash table, at most half full, holds the number of each leaf seen so far, plus one.
INLINE bool repeats_an_index(GLOBAL const u8 *header) {
    u16 table[2 * LEAVES];
    for (int slot = 0; slot < 2 * LEAVES; slot++) table[slot] = 0;
    for (u32 leaf = 0; leaf < LEAVES; leaf++) {
        const u32 index = index_at(header, leaf);
        u32 slot = index % (2 * LEAVES);
        for (; table[slot]; slot = (slot + 1) % (2 * LEAVES))
            if (index_at(header, table[slot] - 1) == index) return true;
        table[slot] = leaf + 1;
    }
    return false;
}

// Every leaf but the first begins one right subtree. Its left sibling begins where the lowest set
// bit of that leaf's number is cleared, and must begin with a smaller index.
INLINE bool is_in_order(GLOBAL const u8 *header) {
    for (u32 leaf = 1; leaf < LEAVES; leaf++)
        if (index_at(header, leaf & (leaf - 1)) >= index_at(header, leaf)) return false;
    return true;
}

// The state of BLAKE2b after the first block, which all the hashes have in common.
INLINE void start_hashes(w64 state[8], GLOBAL const u8 *header, u32 variant) {
    u64 name = 0;
    UNROLL for (int i = 0; i < 8; i++) name |= (u64)PERSONALISATIONS[variant][i] << 8 * i;
    UNROLL for (int i = 0; i < 8; i++) state[i] = splat64(BLAKE2B_IV[i]);
    state[0] ^= 0x01010000 | 2 * HASH_BITS / 8;  // fanout and depth of 1, no key, and two hashes
    state[6] ^= name;
    state[7] ^= (u64)HEIGHT << 32 | HASH_BITS;

    w64 m[16];
    UNROLL for (int i = 0; i < 16; i++) m[i] = splat64(little_endian64(header + 8 * i));
    blake2b_compress(state, m, BLAKE2B_BLOCK_SIZE, false);
}

// XORs an index's hash into a sum, whose first bit is the top one of its first word. Two indices
// share one digest of BLAKE2b, and the odd one takes the second half.
INLINE void add_hash(w64 sum[4], const w64 midstate[8], GLOBAL const u8 *header, w64 index) {
    w64 state[8], m[16];
    UNROLL for (int i = 0; i < 8; i++) state[i] = midstate[i];
    UNROLL for (int i = 2; i < 16; i++) m[i] = splat64(0);
    m[0] = splat64(little_endian64(header + BLAKE2B_BLOCK_SIZE));
    m[1] = index >> 1 << 32 | little_endian32(header + BLAKE2B_BLOCK_SIZE + 8);
    blake2b_compress(state, m, PREFIX_AT + 4, true);

    const w64 is_odd = -(index & 1);
    UNROLL for (int i = 0; i < 4; i++) {
        const w64 second_half = state[3 + i] >> 8 | state[4 + i] << 56;
        sum[i] ^= swap64((second_half & is_odd) | (state[i] & ~is_odd));
    }
}

// The bits that should be zero in the sum of the first `leaves` hashes, but are not. Those leaves
// make up whole subtrees, and the smallest says how many bits they all clear. A node's own sum is
// the difference of two such sums, so checking these checks every node, with no tree in memory.
INLINE w64 stray_bits(const w64 sum[4], u32 leaves) {
    const int bits = leaves == LEAVES ? HASH_BITS : COLLISION_BITS * trailing_zeros(leaves);
    w64 stray = splat64(0);
    UNROLL for (int i = 0; i < 4; i++) {
        const int left = bits - 64 * i;
        stray |= sum[i] & (left <= 0 ? 0 : left >= 64 ? ~(u64)0 : ~(u64)0 << (64 - left));
    }
    return stray;
}

// Each lane sums a subtree of its own, and then the lanes are summed.
INLINE bool collides(GLOBAL const u8 *header, u32 variant) {
    const u32 per_lane = LEAVES / LANES64;
    w64 midstate[8], subtrees[4], tree[4], stray = splat64(0);
    start_hashes(midstate, header, variant);
    UNROLL for (int i = 0; i < 4; i++) subtrees[i] = tree[i] = splat64(0);

    NO_UNROLL for (u32 leaf = 0; leaf < per_lane; leaf++) {
        w64 index;
        UNROLL for (u32 lane = 0; lane < LANES64; lane++)
            LANE64(index, lane) = index_at(header, lane * per_lane + leaf);
        add_hash(subtrees, midstate, header, index);
        stray |= stray_bits(subtrees, leaf + 1);
    }
    u64 any_stray = 0;
    for (u32 lane = 0; lane < LANES64; lane++) {
        UNROLL for (int i = 0; i < 4; i++) tree[i] ^= LANE64(subtrees[i], lane);
        stray |= stray_bits(tree, (lane + 1) * per_lane);
        any_stray |= LANE64(stray, lane);
    }
    return !any_stray;
}

// The first fault, if there are several. The hashes are made whatever else is wrong, so that timing
// made-up shares, as the choice of a device does, tells what real ones cost.
INLINE u8 solution_fault(GLOBAL const u8 *header, u32 variant) {
    const u32 faults = !collides(header, variant) << NO_COLLISION |
                       !is_in_order(header) << OUT_OF_ORDER |
                       repeats_an_index(header) << REPEATED_INDEX |
                       (big_endian32(header + PREFIX_AT) >> 8 != PREFIX) << WRONG_PREFIX;
    return faults ? trailing_zeros(faults) : VALID;
}
