// Builds shares' headers, one for each work-item.
#include "common/merkle.h"

KERNEL build_headers(GLOBAL const Job *job, GLOBAL const u8 *rows, GLOBAL u8 *headers, u32 count) {
    const size_t at = get_global_id(0);
    if (at >= count) return;
    GLOBAL const u8 *row = rows + at * job->row_size;
    GLOBAL u8 *header = headers + at * HEADER_SIZE, *root = header + job->root_at;
    place_fields(job, row, header);
    if (LEAF_HASH == LEAF_BLAKE2B) blake2b_leaves(job, row, root, 1);
    else if (LEAF_HASH == LEAF_SHA3D) sha3d_leaves(job, row, root, 1);
    else sha256_leaves(job, row, root, 1);
    if (SIA_TREE) blake2b_climb(job, root, 1);
    else sha256_climb(job, root, 1);
}
