// A template in the form that both back ends read. template.py writes it.
#pragma once

#include "common/words.h"

enum { LEAF_SHA256D, LEAF_SHA256, LEAF_BLAKE2B, LEAF_SHA3D };

#define MAX_STEPS 32

// One step of a chain. A link whose size is zero follows the last.
typedef struct {
    u8 sides[2];  // the numbers of two primitives, which differ only at a branch
    u8 size;      // of the message
    u8 unused;
} Link;

typedef struct {
    u8 midstate[64];  // the coinbase hash's state after `absorbed` bytes
    u8 header[HEADER_SIZE];
    u8 field_places[16];  // where each byte that follows a row's extranonce goes in the header
    u32 leaf_hash;
    u32 sia_tree;
    u32 absorbed, coinbase_size, padded_size;
    u32 extranonce_at, extranonce_size;
    u32 row_size, root_at, branch_count;
    u32 variant, little_endian;
    Link links[MAX_STEPS + 2];  // an even number, since the coinbase is read by the u64
    // Then the padded coinbase, with zeros for the extranonce, and the branches.
} Job;

INLINE bool is_all_sha256(GLOBAL const Job *job) {
    return job->leaf_hash <= LEAF_SHA256 && !job->sia_tree;
}

INLINE GLOBAL const u8 *job_coinbase(GLOBAL const Job *job) { return (GLOBAL const u8 *)(job + 1); }

INLINE GLOBAL const u8 *job_branch(GLOBAL const Job *job, u32 index) {
    return job_coinbase(job) + job->padded_size + index * DIGEST_SIZE;
}
