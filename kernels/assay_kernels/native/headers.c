// Builds shares' headers on the CPU.
// Also built for avx2-sha.
#include "headers.h"

#include "common/merkle.h"

// The 64 bytes of one share's coinbase from `at`.
INLINE void copy_block(u8 *bytes, const Job *job, const u8 *row, u32 at) {
    memcpy(bytes, job_coinbase(job) + at, 64);
    if (!touches_extranonce(job, at, 64)) return;
    const u32 start = job->extranonce_at, end = start + job->extranonce_size;
    const u32 from = start > at ? start : at, to = end < at + 64 ? end : at + 64;
    memcpy(bytes + (from - at), row + (from - start), to - from);
}

#ifdef __SHA__
#include "primitives/sha256_ni.h"

INLINE Sha256Block coinbase_block(const Job *job, const u8 *row, u32 at) {
    if (!touches_extranonce(job, at, 64)) return sha256_ni_block(job_coinbase(job) + at);
    u8 bytes[64];
    copy_block(bytes, job, row, at);
    return sha256_ni_block(bytes);
}

// Leaf and path in one, for jobs that use SHA-256 for both.
INLINE void stream_roots(const Job *job, const u8 *rows, u8 *roots, int streams) {
    Sha256State node[STREAMS];
    Sha256Block block[STREAMS];
    EACH_STREAM node[s] = sha256_ni_state((const u32 *)job->midstate);
    for (u32 at = job->absorbed; at < job->padded_size; at += 64) {
        EACH_STREAM block[s] = coinbase_block(job, rows + s * job->row_size, at);
        sha256_ni_compress(node, block, streams);
    }
    if (job->leaf_hash == LEAF_SHA256D) sha256_ni_again(node, streams);

    for (u32 level = 0; level < job->branch_count; level++) {
        EACH_STREAM {
            block[s] = sha256_ni_digest_block(node[s]);
            block[s].quarter[2] = swap128(load128(job_branch(job, level)));
            block[s].quarter[3] = swap128(load128(job_branch(job, level) + 16));
            node[s] = sha256_ni_state(SHA256_IV);
        }
        sha256_ni_compress(node, block, streams);
        // The compiler lifts this block's schedule out of the loop.
        EACH_STREAM block[s] = (Sha256Block){{[0] = _mm_setr_epi32(0x80000000, 0, 0, 0),
                                              [3] = _mm_setr_epi32(0, 0, 0, 512)}};
        sha256_ni_compress(node, block, streams);
        sha256_ni_again(node, streams);
    }
    EACH_STREAM sha256_ni_store(roots + s * HEADER_SIZE, node[s]);
}

// If this and SHA-3 are inlined into one function, GCC keeps SHA-256's words on the stack, and a
// root takes 40% longer.
NO_INLINE void sha256_ni_roots(const Job *job, const u8 *rows, u8 *roots, size_t count) {
    size_t i = 0;
    for (; i + STREAMS <= count; i += STREAMS)
        stream_roots(job, rows + i * job->row_size, roots + i * HEADER_SIZE, STREAMS);
    for (; i < count; i++) stream_roots(job, rows + i * job->row_size, roots + i * HEADER_SIZE, 1);
}
#endif

NO_INLINE void sha3d_lanes(const Job *job, const u8 *rows, u8 *roots, size_t count) {
    for (size_t i = 0; i < count; i += LANES64)
        sha3d_leaves(job, rows + i * job->row_size, roots + i * HEADER_SIZE, count - i);
}

static void lane_roots(const Job *job, const u8 *rows, u8 *roots, size_t count) {
    if (job->leaf_hash == LEAF_BLAKE2B)
        for (size_t i = 0; i < count; i += LANES64)
            blake2b_leaves(job, rows + i * job->row_size, roots + i * HEADER_SIZE, count - i);
    else if (job->leaf_hash == LEAF_SHA3D)
        sha3d_lanes(job, rows, roots, count);
    else
        for (size_t i = 0; i < count; i += LANES32)
            sha256_leaves(job, rows + i * job->row_size, roots + i * HEADER_SIZE, count - i);

    if (job->sia_tree)
        for (size_t i = 0; i < count; i += LANES64)
            blake2b_climb(job, roots + i * HEADER_SIZE, count - i);
    else
        for (size_t i = 0; i < count; i += LANES32)
            sha256_climb(job, roots + i * HEADER_SIZE, count - i);
}

static void build(const Job *job, const u8 *rows, u8 *headers, size_t count) {
    for (size_t i = 0; i < count; i++)
        place_fields(job, rows + i * job->row_size, headers + i * HEADER_SIZE);
    u8 *roots = headers + job->root_at;
#ifdef __SHA__
    if (is_all_sha256(job)) {
        const size_t for_lanes = sha256_for_lanes(count);
        sha256_ni_roots(job, rows + for_lanes * job->row_size, roots + for_lanes * HEADER_SIZE,
                        count - for_lanes);
        count = for_lanes;
    }
#endif
    lane_roots(job, rows, roots, count);
}

// Shares of different jobs, one in each lane. Their coinbases and paths may differ in length.
typedef struct {
    const Job *jobs[LANES32];
    const u8 *rows[LANES32];
    u8 *roots[LANES32];
    size_t count;
} Mixture;

// A lane that has no step left to take keeps its state.
INLINE void advance(w32 state[8], const w32 next[8], w32 has_step) {
    const w32 goes_on = (w32)(has_step != splat32(0));
    UNROLL for (int i = 0; i < 8; i++) state[i] = (next[i] & goes_on) | (state[i] & ~goes_on);
}

static void mixed_leaves(const Mixture *mixture, w32 state[8]) {
    u8 bytes[LANES32][64] = {0};
    for (size_t lane = 0; lane < mixture->count; lane++)
        memcpy(bytes[lane], mixture->jobs[lane]->midstate, DIGEST_SIZE);
    UNROLL for (int i = 0; i < 8; i++) state[i] = gather32(bytes[0] + 4 * i, 64, LANES32);
    for (u32 done = 0;; done += 64) {
        w32 has_block = splat32(0), w[16], next[8];
        bool any = false;
        for (size_t lane = 0; lane < mixture->count; lane++) {
            const Job *job = mixture->jobs[lane];
            if (job->absorbed + done >= job->padded_size) continue;
            copy_block(bytes[lane], job, mixture->rows[lane], job->absorbed + done);
            has_block[lane] = any = true;
        }
        if (!any) break;
        UNROLL for (int i = 0; i < 16; i++) w[i] = swap32(gather32(bytes[0] + 4 * i, 64, LANES32));
        memcpy(next, state, sizeof next);
        sha256_compress(next, w);
        advance(state, next, has_block);
    }
    if (mixture->jobs[0]->leaf_hash == LEAF_SHA256D) sha256_again(state);
}

static void mixed_roots(const Mixture *mixture) {
    u8 bytes[LANES32][DIGEST_SIZE] = {0};
    w32 node[8];
    mixed_leaves(mixture, node);
    for (u32 level = 0;; level++) {
        w32 has_branch = splat32(0), w[16], next[8];
        bool any = false;
        for (size_t lane = 0; lane < mixture->count; lane++) {
            if (level >= mixture->jobs[lane]->branch_count) continue;
            memcpy(bytes[lane], job_branch(mixture->jobs[lane], level), DIGEST_SIZE);
            has_branch[lane] = any = true;
        }
        if (!any) break;
        UNROLL for (int i = 0; i < 8; i++) {
            w[i] = node[i];
            w[8 + i] = swap32(gather32(bytes[0] + 4 * i, DIGEST_SIZE, LANES32));
        }
        sha256_join(next, w);
        advance(node, next, has_branch);
    }
    UNROLL for (int i = 0; i < 8; i++)
        scatter32(bytes[0] + 4 * i, DIGEST_SIZE, LANES32, swap32(node[i]));
    for (size_t lane = 0; lane < mixture->count; lane++)
        memcpy(mixture->roots[lane], bytes[lane], DIGEST_SIZE);
}

// How many of a job's shares would leave lanes empty if they were built by themselves.
static size_t left_over(const Job *job, size_t count) {
#ifdef __SHA__
    return 0;  // The SHA instructions take shares one or two at a time.
#else
    return is_all_sha256(job) ? count % LANES32 : 0;
#endif
}

static void build_several(const JobRows *jobs, size_t job_count, u8 *headers) {
    Mixture mixture = {.count = 0};
    for (const JobRows *it = jobs; it < jobs + job_count; it++) {
        const Job *job = it->job;
        const size_t whole = it->count - left_over(job, it->count);
        build(job, it->rows, headers, whole);
        for (size_t i = whole; i < it->count; i++) {
            const size_t lane = mixture.count++;
            mixture.jobs[lane] = job;
            mixture.rows[lane] = it->rows + i * job->row_size;
            mixture.roots[lane] = headers + i * HEADER_SIZE + job->root_at;
            place_fields(job, mixture.rows[lane], headers + i * HEADER_SIZE);
            if (mixture.count == LANES32) {
                mixed_roots(&mixture);
                mixture.count = 0;
            }
        }
        headers += it->count * HEADER_SIZE;
    }
    if (mixture.count) mixed_roots(&mixture);
}

static void absorb(Job *job) {
    if (job->leaf_hash == LEAF_SHA3D) return;
    const bool blake2b = job->leaf_hash == LEAF_BLAKE2B;
    // The last block is left even if the extranonce is empty, since BLAKE2b treats it differently.
    const u32 limit = job->extranonce_at - (job->extranonce_at == job->padded_size);
    const u32 end = limit - limit % (blake2b ? BLAKE2B_BLOCK_SIZE : 64);
    if (blake2b) {
        w64 state[8];
        blake2b_start(state);
        blake2b_absorb(state, job, NULL, 0, end);
        for (int i = 0; i < 8; i++) store64(job->midstate + 8 * i, state[i][0]);
    } else {
        w32 state[8];
        sha256_start(state);
        sha256_absorb(state, job, NULL, 0, end);
        for (int i = 0; i < 8; i++) store32(job->midstate + 4 * i, state[i][0]);
    }
    job->absorbed = end;
}

const HeaderBuilder SYMBOL = {absorb, build, build_several};
