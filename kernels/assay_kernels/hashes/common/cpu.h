// What a hash gives the CPU back end.
#pragma once

#include "common/job.h"

// Takes `count` states through one primitive of a chain. chain/step_cpu.h has their layout.
typedef void Step(void *states, u32 count, int size);

typedef struct {
    const u8 *headers;
    u8 *digests;  // each with its witness
    size_t count;
    u32 variant;
    const Link *links;
    Step *const *steps;  // every primitive, numbered as links number them
    void *scratch;
} Batch;

// A longer scan is cut into pieces of this many nonces, so `found` has room for every one.
#define MAX_SCAN 65536

typedef struct {
    const u8 *header;  // with zeros for the nonce
    u32 first, count;
    u32 top;  // report a nonce if the 32 most significant bits of its value are at most this
    u32 variant;
    const Link *links;
    Step *const *steps;
    bool exhaustive;
    void *scratch;
    u32 *found;
    size_t found_count;
    u64 abandoned;  // nonces left unfinished, which only a scan that is not exhaustive may do
} Scan;

INLINE void report(Scan *scan, u32 nonce) { scan->found[scan->found_count++] = nonce; }

#define SCRATCH_ALIGNMENT 64

typedef struct {
    void (*hash)(const Batch *);
    void (*scan)(Scan *);  // NULL if the hash is only verified
    size_t scratch_size;
    size_t header_size, witness_size;
} Kernel;

// The build compiles each hash once for each instruction set, under a SYMBOL of its own.
#define CPU_KERNEL(...) \
    const Kernel SYMBOL = {.header_size = INPUT_SIZE, .witness_size = WITNESS_SIZE, __VA_ARGS__}
