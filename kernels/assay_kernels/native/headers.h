// What headers.c gives the module, once for each instruction set.
#pragma once

#include "common/job.h"

typedef struct {
    // Hashes the coinbase's whole blocks before the extranonce into the job's midstate.
    void (*absorb)(Job *job);
    void (*build)(const Job *job, const u8 *rows, u8 *headers, size_t count);
} HeaderBuilder;
