// What headers.c gives the module, once for each instruction set.
#pragma once

#include "common/job.h"

typedef struct {
    const Job *job;
    const u8 *rows;
    size_t count;
} JobRows;

typedef struct {
    // Hashes the coinbase's whole blocks before the extranonce into the job's midstate.
    void (*absorb)(Job *job);
    void (*build)(const Job *job, const u8 *rows, u8 *headers, size_t count);
    // The same for several jobs of one algorithm, whose headers follow each other.
    void (*build_several)(const JobRows *jobs, size_t job_count, u8 *headers);
} HeaderBuilder;
