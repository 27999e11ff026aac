// kHeavyHash on the CPU, where the lanes of one vector may belong to different jobs.
#include "kheavyhash.h"

#define WORD_BITS 64

typedef struct {
    u64 seed[4];
    Matrix matrix;
} SeededMatrix;

// Each thread keeps its last matrix. That begins as zeros, which is right for its seed of zeros.
static const Matrix *matrix_for(const w64 header[10], int lane) {
    static _Thread_local SeededMatrix last;
    const u64 seed[4] = {header[0][lane], header[1][lane], header[2][lane], header[3][lane]};
    if (memcmp(seed, last.seed, sizeof seed)) {
        Row scratch[ORDER];
        draw_matrix(&last.matrix, seed, scratch);
        memcpy(last.seed, seed, sizeof seed);
    }
    return &last.matrix;
}

// All bits are set in the lanes whose seed is that of the given one.
INLINE w64 same_seed(const w64 header[10], int lane) {
    w64 differences = splat64(0);
    UNROLL for (int i = 0; i < 4; i++) differences |= header[i] ^ header[i][lane];
    return (w64)(differences == 0);
}

// Both loops share one copy of each long piece of code.
NO_INLINE void hash_first(w64 first[4], const w64 header[10]) {
    cshake256(first, PROOF_OF_WORK_HASH, header, 10);
}

NO_INLINE void mix(w64 mixed[4], const Matrix *matrix, const w64 first[4]) {
    mix_product(mixed, matrix, first);
}

NO_INLINE void hash_mixed(w64 digest[4], const w64 mixed[4]) {
    cshake256(digest, HEAVY_HASH, mixed, 4);
}

INLINE void hash_header(w64 digest[4], const w64 header[10], u32 variant) {
    w64 first[4], mixed[4] = {0}, done = splat64(0);
    hash_first(first, header);
    for (int lane = 0; lane < LANES64; lane++) {
        if (done[lane]) continue;
        w64 by_this_matrix[4];
        mix(by_this_matrix, matrix_for(header, lane), first);
        const w64 same = same_seed(header, lane);
        UNROLL for (int i = 0; i < 4; i++) mixed[i] |= by_this_matrix[i] & same;
        done |= same;
    }
    hash_mixed(digest, mixed);
}

typedef struct {
    w64 header[10];
    const Matrix *matrix;
} Midstate;

INLINE void scan_start(Midstate *midstate, const w64 header[10], u32 variant) {
    memcpy(midstate->header, header, sizeof midstate->header);
    midstate->matrix = matrix_for(header, 0);
}

INLINE w64 scan_top(const Midstate *midstate, w64 nonce, u32 variant) {
    w64 header[10], first[4], mixed[4], digest[4];
    UNROLL for (int i = 0; i < 10; i++) header[i] = midstate->header[i];
    header[NONCE_WORD] |= nonce;
    hash_first(first, header);
    mix(mixed, midstate->matrix, first);
    hash_mixed(digest, mixed);
    return digest[3] >> 32;
}

#include "common/lanes.h"

CPU_KERNEL(.hash = hash_lanes, .scan = scan_lanes);
