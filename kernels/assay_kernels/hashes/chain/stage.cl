// One stage of a chain on an OpenCL device: a step or a few, taken by every item of a launch.
//
// The host includes the steps first, and defines RUN_STEPS as their calls. Between stages the
// items' states wait in global memory. A GPU would run both sides of a branch on which its threads
// differ, so the stage before a branch sorts the items into two lists, and each side is a stage
// over its own list. The lists' lengths stay on the device, which is faster than reading them.
#pragma once

#include "chain/crews.cl"
#include "chain/lists.cl"
#include "chain/step.h"
#include "common/scan.cl"

#define NONE 0xffffffffu
#define NONCE_WORD 9  // in its upper half

typedef struct {
    u32 count;
    u32 size;         // of the first step's message, unless the program is compiled for one SIZE
    u32 list;         // the items to take, or NONE for all
    u32 next_branch;  // the branch to sort them for, or NONE
    u32 abandons;     // whether to count those that are not on the list as abandoned
    u32 is_last;
    u32 first, top;  // these and the header are for a scan
    Header header;
} Order;

#ifndef SIZE
#define SIZE order.size
#endif

typedef union {
    ulong8 digest;  // for the widest loads and stores
    u64 words[MESSAGE_UNITS(8)];
} State;

// A scan has no `headers`.
INLINE void read_header(const Order *order, GLOBAL const u8 *headers, u32 item, u64 state[]) {
    if (headers) {
        UNROLL for (int i = 0; i < MESSAGE_UNITS(8); i++)
            state[i] = load64(headers + (size_t)item * HEADER_SIZE + 8 * i);
    } else {
        UNROLL for (int i = 0; i < MESSAGE_UNITS(8); i++)
            state[i] = upsample(order->header.words[2 * i + 1], order->header.words[2 * i]);
        state[NONCE_WORD] |= (u64)(order->first + item) << 32;
    }
}

// A scan has no `digests`, and only a scan has `found`.
INLINE void finish(const Order *order, GLOBAL u8 *digests, GLOBAL Found *found, u32 item,
                   const u64 state[]) {
    if (digests) {
        UNROLL for (int i = 0; i < DIGEST_SIZE / 8; i++)
            store64(digests + (size_t)item * DIGEST_SIZE + 8 * i, state[i]);
    } else if (state[DIGEST_SIZE / 8 - 1] >> 32 <= order->top) {
        report(found, order->first + item);
    }
}

KERNEL stage(Order order, GLOBAL const u8 *headers, GLOBAL u8 *digests, GLOBAL Found *found,
             GLOBAL ulong8 *states, GLOBAL Lists *lists) {
    const u32 length = order.list == NONE ? order.count : lists->lengths[order.list];
    if (order.abandons && get_global_id(0) == 0)
        atomic_add(&found->abandoned, order.count - length);
#ifdef TABLE_ENTRIES
    LOCAL Entry table[TABLE_ENTRIES];
    fill_table(table);
#endif
    LOCAL u32 taken;
    start_turns(&taken);

    NO_UNROLL for (u32 turns = 0, start; (start = next_start(&taken, turns)) < length; turns++) {
        gather_crew();
        // A thread past the end keeps its warp whole, if it must, by repeating the last item.
        const u32 place = start + get_local_id(0) % CREW_SIZE, at = min(place, length - 1);
        if (place >= length && !CREW_IS_WARP) continue;
        const u32 item = order.list == NONE ? at : *place_of(lists, order.count, order.list, at);
        State x;
        if (SIZE == HEADER_SIZE) read_header(&order, headers, item, x.words);
        else x.digest = states[item];

        RUN_STEPS(x.words, SIZE);

        if (place >= length) continue;
        if (order.is_last) finish(&order, digests, found, item, x.words);
        else states[item] = x.digest;
        if (order.next_branch != NONE)
            enlist(lists, order.count, order.next_branch, item, x.words[0]);
    }
}
