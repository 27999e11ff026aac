// WhirlpoolX on the CPU: bitsliced, but by tables for a few headers and for Whirlpool-T, which only
// diagnosis asks for.
#include <pthread.h>

#include "common/cpu.h"
#include "whirlpool/bitsliced.h"
#include "whirlpool/tables.h"

// One bitsliced pass, however few of its places are filled, costs about as much as this many
// hashes by tables.
#define FEWEST_TO_SLICE 12

static u64 entries[2][TABLE_ENTRIES];

static void fill_tables(void) {
    for (u32 index = 0; index < TABLE_ENTRIES; index++) {
        entries[false][index] = whirlpool_entry(index, FOLDED);
        entries[true][index] = whirlpool_entry(index, WHIRLPOOL_T);
    }
}

// Filled on first use: at load time nobody has yet asked whether this instruction set can run.
static Table table_for(u32 variant) {
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_tables);
    return (Table){entries[variant == WHIRLPOOL_T], 0};
}

static void hash(const Batch *batch) {
    const Table table = table_for(batch->variant);
    for (size_t done = 0; done < batch->count;) {
        const u8 *headers = batch->headers + done * HEADER_SIZE;
        u8 *digests = batch->digests + done * DIGEST_SIZE;
        if (batch->count - done >= FEWEST_TO_SLICE && batch->variant != WHIRLPOOL_T) {
            sliced_hash(headers, digests, batch->count - done, batch->variant);
            done += SLICED_HASHES;
        } else {
            table_hash(table, headers, digests, batch->variant);
            done++;
        }
    }
}

// Both forms start on a round number, and so try a few nonces that were not asked for.
static void report_if_asked(Scan *scan, u32 nonce) {
    if (nonce - scan->first < scan->count) report(scan, nonce);
}

static void scan_by_tables(Scan *scan, const Midstate *midstate) {
    const Table table = table_for(scan->variant);
    const u64 end = (u64)scan->first + scan->count;
    for (u64 first = scan->first & -RUN_LENGTH; first < end; first += RUN_LENGTH) {
        Run run;
        start_run(table, &run, midstate, first);
        for (u32 place = 0; place < RUN_LENGTH; place++)
            if (run_top(table, &run, midstate, place, scan->variant) <= scan->top)
                report_if_asked(scan, first + place);
    }
}

static void scan_bitsliced(Scan *scan, const Midstate *midstate) {
    SlicedMidstate sliced;
    slice_midstate(&sliced, midstate);
    const u32 variant = scan->variant == FOLDED ? FOLDED : UNFOLDED;
    const u64 end = (u64)scan->first + scan->count;
    for (u64 first = scan->first & -SLICED_HASHES; first < end; first += SLICED_HASHES) {
        const w32 hits = sliced_scan(&sliced, first, scan->top, variant);
        for (int lane = 0; lane < LANES32; lane++)
            for (u32 left = hits[lane]; left; left &= left - 1)
                report_if_asked(scan, first + HASHES_PER_LANE * lane + __builtin_ctz(left));
    }
}

static void scan(Scan *scan) {
    u64 header[HEADER_ROWS];
    memcpy(header, scan->header, HEADER_SIZE);
    Midstate midstate;
    find_midstate(table_for(scan->variant), &midstate, header);
    (scan->variant == WHIRLPOOL_T ? scan_by_tables : scan_bitsliced)(scan, &midstate);
}

CPU_KERNEL(.hash = hash, .scan = scan);
