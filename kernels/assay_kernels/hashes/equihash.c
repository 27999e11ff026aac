// Equihash on the CPU, where each lane of BLAKE2b takes a part of one solution.
// Also built for avx2-sha.
#include "equihash.h"

#include "common/cpu.h"

#ifdef __SHA__
#include "primitives/sha256_ni.h"

static void write_all_digests(const Batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        Sha256State state = sha256_ni_state(SHA256_IV);
        for (u32 at = 0; at < PADDED_SIZE; at += 64) {
            u32 words[16];
            for (int word = 0; word < 16; word++)
                words[word] = padded_word(batch->headers + i * INPUT_SIZE, at + 4 * word);
            Sha256Block block;
            memcpy(&block, words, sizeof block);
            sha256_ni_compress(&state, &block, 1);
        }
        sha256_ni_again(&state, 1);
        sha256_ni_store(batch->digests + i * RESULT_SIZE, state);
    }
}
#else
static void write_all_digests(const Batch *batch) {
    for (size_t i = 0; i < batch->count; i += LANES32)
        write_digests(batch->headers + i * INPUT_SIZE, batch->digests + i * RESULT_SIZE,
                      batch->count - i);
}
#endif

static void hash(const Batch *batch) {
    write_all_digests(batch);
    for (size_t i = 0; i < batch->count; i++)
        batch->digests[i * RESULT_SIZE + DIGEST_SIZE] =
            solution_fault(batch->headers + i * INPUT_SIZE, batch->variant);
}

CPU_KERNEL(.hash = hash);
