// Equihash on OpenCL, where each work-item takes a header.
#include "equihash.h"

KERNEL hash(GLOBAL const u8 *headers, GLOBAL u8 *results, u32 count, u32 variant) {
    const size_t at = get_global_id(0);
    if (at >= count) return;
    GLOBAL const u8 *header = headers + at * INPUT_SIZE;
    GLOBAL u8 *result = results + at * RESULT_SIZE;
    write_digests(header, result, 1);
    result[DIGEST_SIZE] = solution_fault(header, variant);
}
