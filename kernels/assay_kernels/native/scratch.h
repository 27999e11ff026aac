// Each thread's scratch memory. It lasts as long as the thread, because faulting fresh pages in
// would cost as much as the hashes of a small batch.
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/cpu.h"

#define HUGE_PAGE (2 << 20)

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
    const size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : SCRATCH_ALIGNMENT;
    if (posix_memalign((void **)&larger, alignment, sizeof(Scratch) + size)) return NULL;
#ifdef MADV_HUGEPAGE
    // Each of scrypt's lookups would otherwise land on a page that the TLB has forgotten.
    if (size >= HUGE_PAGE) madvise(larger, size, MADV_HUGEPAGE);
#endif
    if (pthread_setspecific(scratch_key, larger)) {
        free(larger);
        return NULL;
    }
    free(scratch);
    larger->size = size;
    return larger->bytes;
}
