// Each thread's scratch memory. It lasts as long as the thread, because faulting fresh pages in
// would cost as much as the hashes of a small batch.
#pragma once

#include <pthread.h>
#include <stdlib.h>

#include "common/cpu.h"

typedef struct {
    size_t size;
    _Alignas(SCRATCH_ALIGNMENT) u8 bytes[];
} Scratch;

static pthread_key_t scratch_key;

static bool set_scratch_up(void) { return !pthread_key_create(&scratch_key, free); }

// NULL if there is no memory.
static void *thread_scratch(size_t size) {
    Scratch *scratch = pthread_getspecific(scratch_key);
    if (scratch && scratch->size >= size) return scratch->bytes;

    Scratch *larger;
    if (posix_memalign((void **)&larger, SCRATCH_ALIGNMENT, sizeof(Scratch) + size)) return NULL;
    if (pthread_setspecific(scratch_key, larger)) {
        free(larger);
        return NULL;
    }
    free(scratch);
    larger->size = size;
    return larger->bytes;
}
