// WhirlpoolX on OpenCL: BITSLICED, or else by TABLE_COPIES tables in local memory.
#include "common/scan.cl"
#include "whirlpool/bitsliced.h"
#include "whirlpool/tables.h"

// The whole group must call this.
INLINE Table fill_table(LOCAL u64 entries[TABLE_ENTRIES], u32 variant) {
    const u32 item = get_local_id(0);
    NO_UNROLL for (u32 index = item; index < 256; index += GROUP_SIZE) {
        const u64 entry = whirlpool_entry(index, variant);
        // Each item starts at a copy of its own, and so at a bank of its own.
        for (u32 copy = item; copy < item + TABLE_COPIES; copy++)
            entries[index * TABLE_COPIES + copy % TABLE_COPIES] = entry;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return (Table){entries, item % TABLE_COPIES};
}

#ifdef HASH
KERNEL hash(GLOBAL const u8 *headers, GLOBAL u8 *digests, u32 count, u32 variant) {
#if BITSLICED
    const size_t at = get_global_id(0) * SLICED_HASHES;
    if (at < count)
        sliced_hash(headers + at * HEADER_SIZE, digests + at * DIGEST_SIZE, count - at, variant);
#else
    LOCAL u64 entries[TABLE_ENTRIES];
    const Table table = fill_table(entries, variant);
    const size_t at = get_global_id(0);
    if (at < count)
        table_hash(table, headers + at * HEADER_SIZE, digests + at * DIGEST_SIZE, variant);
#endif
}
#endif

#ifdef SCAN
#if BITSLICED
typedef SlicedMidstate Prepared;
#else
typedef Midstate Prepared;
#endif

// One group runs this for each new header.
KERNEL prepare(Header header, GLOBAL Prepared *prepared) {
    LOCAL u64 entries[TABLE_ENTRIES];
    const Table table = fill_table(entries, VARIANT);
    if (get_local_id(0) > 0) return;

    u64 rows[HEADER_ROWS];
    for (int row = 0; row < HEADER_ROWS; row++)
        rows[row] = upsample(header.words[2 * row + 1], header.words[2 * row]);
    Midstate midstate;
    find_midstate(table, &midstate, rows);
#if BITSLICED
    slice_midstate(prepared, &midstate);
#else
    *prepared = midstate;
#endif
}

// Work items start on round numbers, and so try a few nonces that were not asked for.
#if BITSLICED
// Its midstate is larger than the 1024 bytes of arguments that every device takes.
KERNEL scan(CONSTANT SlicedMidstate *midstate, u32 first, u32 count, u32 top, GLOBAL Found *found) {
    const u32 start = (first & -SLICED_HASHES) + get_global_id(0) * SLICED_HASHES;
    w32 hits = sliced_scan(midstate, start, top, VARIANT);
    for (u32 lane = 0; lane < LANES32; lane++) {
        u32 nonce = start + HASHES_PER_LANE * lane;
        for (u32 left = LANE32(hits, lane); left; left >>= 1, nonce++)
            if (left & 1 && nonce - first < count) report(found, nonce);
    }
}
#else
KERNEL scan(const Midstate midstate, u32 first, u32 count, u32 top, GLOBAL Found *found) {
    LOCAL u64 entries[TABLE_ENTRIES];
    const Table table = fill_table(entries, VARIANT);
    const u32 start = (first & -RUN_LENGTH) + get_global_id(0) * RUN_LENGTH;
    Run run;
    start_run(table, &run, &midstate, start);
    NO_UNROLL for (u32 place = 0; place < RUN_LENGTH; place++)
        if (run_top(table, &run, &midstate, place, VARIANT) <= top && start + place - first < count)
            report(found, start + place);
}
#endif
#endif
