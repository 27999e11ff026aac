// From rows to headers. The leaf is written in the root's place, and climbs the tree there.
//
// Each function handles as many of `count` shares as its words have lanes.
#pragma once

#include "common/job.h"
#include "primitives/blake2b.h"
#include "primitives/keccak.h"
#include "primitives/sha256.h"

// Everything but the root, for one share.
INLINE void place_fields(GLOBAL const Job *job, GLOBAL const u8 *row, GLOBAL u8 *header) {
    for (int i = 0; i < HEADER_SIZE; i += 4) store32(header + i, load32(job->header + i));
    for (u32 i = job->extranonce_size; i < job->row_size; i++)
        header[job->field_places[i - job->extranonce_size]] = row[i];
}

INLINE bool touches_extranonce(GLOBAL const Job *job, u32 at, u32 size) {
    return at + size > job->extranonce_at && at < job->extranonce_at + job->extranonce_size;
}

// What a row adds to the `size` bytes of the coinbase from `at`, as a little-endian number.
INLINE u64 extranonce_part(GLOBAL const Job *job, GLOBAL const u8 *row, u32 at, u32 size) {
    u64 part = 0;
    for (u32 i = 0; i < size; i++) {
        const u32 index = at + i - job->extranonce_at;
        if (index < job->extranonce_size) part |= (u64)row[index] << 8 * i;
    }
    return part;
}

INLINE void sha256_absorb(w32 state[8], GLOBAL const Job *job, GLOBAL const u8 *rows, size_t count,
                          u32 end) {
    for (u32 at = job->absorbed; at < end; at += 64) {
        w32 w[16];
        UNROLL for (int i = 0; i < 16; i++) w[i] = splat32(load32(job_coinbase(job) + at + 4 * i));
        if (touches_extranonce(job, at, 64)) {
            UNROLL for (int i = 0; i < 16; i++)
                if (touches_extranonce(job, at + 4 * i, 4))
                    for (size_t lane = 0; lane < LANES32 && lane < count; lane++)
                        LANE32(w[i], lane) |=
                            extranonce_part(job, rows + lane * job->row_size, at + 4 * i, 4);
        }
        UNROLL for (int i = 0; i < 16; i++) w[i] = swap32(w[i]);
        sha256_compress(state, w);
    }
}

INLINE void sha256_leaves(GLOBAL const Job *job, GLOBAL const u8 *rows, GLOBAL u8 *roots,
                          size_t count) {
    w32 state[8];
    UNROLL for (int i = 0; i < 8; i++) state[i] = splat32(load32(job->midstate + 4 * i));
    sha256_absorb(state, job, rows, count, job->padded_size);
    if (job->leaf_hash == LEAF_SHA256D) sha256_again(state);
    UNROLL for (int i = 0; i < 8; i++)
        scatter32(roots + 4 * i, HEADER_SIZE, count, swap32(state[i]));
}

// The parent of the two nodes in `w`.
INLINE void sha256_join(w32 node[8], w32 w[16]) {
    sha256_start(node);
    sha256_compress(node, w);
    sha256_pad(w, 0, 2 * DIGEST_SIZE);
    sha256_compress_unrolled(node, w);  // whose whole schedule is constant
    sha256_again(node);
}

INLINE void sha256_climb(GLOBAL const Job *job, GLOBAL u8 *roots, size_t count) {
    w32 node[8], w[16];
    UNROLL for (int i = 0; i < 8; i++)
        node[i] = swap32(gather32(roots + 4 * i, HEADER_SIZE, count));
    for (u32 level = 0; level < job->branch_count; level++) {
        UNROLL for (int i = 0; i < 8; i++) {
            w[i] = node[i];
            w[8 + i] = swap32(splat32(load32(job_branch(job, level) + 4 * i)));
        }
        sha256_join(node, w);
    }
    UNROLL for (int i = 0; i < 8; i++)
        scatter32(roots + 4 * i, HEADER_SIZE, count, swap32(node[i]));
}

// The eight bytes from `at` of each share's coinbase.
INLINE w64 coinbase_word(GLOBAL const Job *job, GLOBAL const u8 *rows, size_t count, u32 at) {
    w64 word = splat64(load64(job_coinbase(job) + at));
    if (touches_extranonce(job, at, 8))
        for (size_t lane = 0; lane < LANES64 && lane < count; lane++)
            LANE64(word, lane) |= extranonce_part(job, rows + lane * job->row_size, at, 8);
    return word;
}

// One copy of the long unrolled code, where the compiler sees fit.
static inline void blake2b_block(w64 state[8], const w64 m[16], u64 size, bool last) {
    blake2b_compress(state, m, size, last);
}

INLINE void blake2b_absorb(w64 state[8], GLOBAL const Job *job, GLOBAL const u8 *rows, size_t count,
                           u32 end) {
    for (u32 at = job->absorbed; at < end; at += BLAKE2B_BLOCK_SIZE) {
        w64 m[16];
        UNROLL for (int i = 0; i < 16; i++) m[i] = coinbase_word(job, rows, count, at + 8 * i);
        const bool last = at + BLAKE2B_BLOCK_SIZE == job->padded_size;
        blake2b_block(state, m, last ? job->coinbase_size : at + BLAKE2B_BLOCK_SIZE, last);
    }
}

// A root is aligned to 4 bytes but not to 8, so these move it in halves.
INLINE void scatter_root(GLOBAL u8 *roots, size_t count, const w64 node[4]) {
    for (size_t lane = 0; lane < LANES64 && lane < count; lane++) {
        UNROLL for (int i = 0; i < 8; i++)
            store32(roots + lane * HEADER_SIZE + 4 * i, LANE64(node[i / 2], lane) >> i % 2 * 32);
    }
}

INLINE void gather_root(GLOBAL const u8 *roots, size_t count, w64 node[4]) {
    UNROLL for (int i = 0; i < 4; i++) {
        node[i] = splat64(0);
        for (size_t lane = 0; lane < LANES64 && lane < count; lane++) {
            GLOBAL const u8 *bytes = roots + lane * HEADER_SIZE + 8 * i;
            LANE64(node[i], lane) = load32(bytes) | (u64)load32(bytes + 4) << 32;
        }
    }
}

INLINE void blake2b_leaves(GLOBAL const Job *job, GLOBAL const u8 *rows, GLOBAL u8 *roots,
                           size_t count) {
    w64 state[8];
    UNROLL for (int i = 0; i < 8; i++) state[i] = splat64(load64(job->midstate + 8 * i));
    blake2b_absorb(state, job, rows, count, job->padded_size);
    scatter_root(roots, count, state);
}

#define SHA3_BLOCK_WORDS 17

// A job has no room for SHA-3's state, so every share hashes the whole coinbase.
INLINE void sha3d_leaves(GLOBAL const Job *job, GLOBAL const u8 *rows, GLOBAL u8 *roots,
                         size_t count) {
    w64 state[25];
    UNROLL for (int i = 0; i < 25; i++) state[i] = splat64(0);
    NO_UNROLL for (u32 at = 0; at <= job->padded_size; at += 8 * SHA3_BLOCK_WORDS) {
        if (at < job->padded_size) {
            UNROLL for (int i = 0; i < SHA3_BLOCK_WORDS; i++)
                state[i] ^= coinbase_word(job, rows, count, at + 8 * i);
        } else {  // The second hash, whose message is the digest of the first.
            UNROLL for (int i = 4; i < 25; i++) state[i] = splat64(i == 4 ? SHA3_PADDING : 0);
            state[SHA3_BLOCK_WORDS - 1] = splat64((u64)1 << 63);
        }
        keccak_permute(state);
    }
    scatter_root(roots, count, state);
}

// A node is the hash of 01 || branch || node, so every word moves up by one byte.
INLINE void blake2b_climb(GLOBAL const Job *job, GLOBAL u8 *roots, size_t count) {
    w64 node[8], m[16];
    gather_root(roots, count, node);
    for (u32 level = 0; level < job->branch_count; level++) {
        w64 carry = splat64(1);
        UNROLL for (int i = 0; i < 16; i++) {
            const w64 next = i < 4   ? splat64(load64(job_branch(job, level) + 8 * i))
                             : i < 8 ? node[i - 4]
                                     : splat64(0);
            m[i] = next << 8 | carry;
            carry = next >> 56;
        }
        blake2b_start(node);
        blake2b_block(node, m, 1 + 2 * DIGEST_SIZE, true);
    }
    scatter_root(roots, count, node);
}
