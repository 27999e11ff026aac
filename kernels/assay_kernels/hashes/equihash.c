// Equihash on the CPU. SHA-256 takes a header in each lane, and BLAKE2b a part of one solution.
#include "equihash.h"

#include "common/cpu.h"

static void hash(const Batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        const u8 *header = batch->headers + i * INPUT_SIZE;
        u8 *result = batch->digests + i * RESULT_SIZE;
        if (i % LANES32 == 0) write_digests(header, result, batch->count - i);
        result[DIGEST_SIZE] = solution_fault(header, batch->variant);
    }
}

CPU_KERNEL(.hash = hash);
