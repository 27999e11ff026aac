// kHeavyHash on OpenCL, where a matrix lies in local memory.
#include "common/scan.cl"
#include "kheavyhash.h"
#include "nvidia/words.h"

INLINE void read_header(w64 words[10], const Header *header) {
    UNROLL for (int i = 0; i < 10; i++)
        words[i] = upsample(header->words[2 * i + 1], header->words[2 * i]);
}

// The nonce is added to the header's own, so one of the two should be zero. In a scan, the compiler
// lifts half of the first round out of the loop.
INLINE void heavy_hash(w64 digest[4], LOCAL const Matrix *matrix, const w64 header[10], w64 nonce) {
    w64 message[10], first[4], mixed[4];
    UNROLL for (int i = 0; i < 10; i++) message[i] = header[i];
    message[NONCE_WORD] ^= nonce;
    cshake256(first, PROOF_OF_WORK_HASH, message, 10);
    mix_product(mixed, matrix, first);
    cshake256(digest, HEAVY_HASH, mixed, 4);
}

#ifdef HASH
// Each header may have a matrix of its own, so a group is one work-item.
KERNEL hash(GLOBAL const u8 *headers, GLOBAL u8 *digests, u32 count, u32 variant) {
    LOCAL Matrix matrix;
    LOCAL Row scratch[ORDER];
    const size_t at = get_global_id(0);
    w64 header[10], digest[4];
    UNROLL for (int i = 0; i < 10; i++) header[i] = load64(headers + at * HEADER_SIZE + 8 * i);
    draw_matrix(&matrix, header, scratch);
    heavy_hash(digest, &matrix, header, 0);
    UNROLL for (int i = 0; i < 4; i++) store64(digests + at * DIGEST_SIZE + 8 * i, digest[i]);
}
#endif

#ifdef SCAN
// One work-item runs this for each new job.
KERNEL prepare(Header header, GLOBAL Matrix *prepared) {
    LOCAL Matrix matrix;
    LOCAL Row scratch[ORDER];
    if (get_global_id(0) > 0) return;
    w64 words[10];
    read_header(words, &header);
    draw_matrix(&matrix, words, scratch);
    *prepared = matrix;
}

KERNEL scan(Header header, GLOBAL const Matrix *prepared, u32 first, u32 count, u32 top,
            GLOBAL Found *found) {
    LOCAL Matrix matrix;
    for (u32 i = get_local_id(0); i < ORDER * 8; i += GROUP_SIZE)
        matrix.rows[i / 8][i % 8] = prepared->rows[i / 8][i % 8];
    barrier(CLK_LOCAL_MEM_FENCE);

    w64 words[10], digest[4];
    read_header(words, &header);
    NO_UNROLL for (u32 at = get_global_id(0); at < count; at += get_global_size(0)) {
        keep_in_step();
        heavy_hash(digest, &matrix, words, first + at);
        if (digest[3] >> 32 <= top) report(found, first + at);
    }
}
#endif
