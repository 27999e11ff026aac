// The chain on an OpenCL device.
//
// A GPU runs both sides of a branch on which its threads differ. So each leg is three launches of
// `stage`: its stem, which sorts the items into two lists, and then each side over its own list.
// The lists' lengths stay on the device, which is faster than reading them back. One kernel serves
// every stage of both coins, which keeps the compiler's work to one copy of each primitive.
#pragma once

#include "chain/lists.cl"
#include "chain/order.cl"

// A leg's parts are its sides, 0 and 1, and its stem.
#define STEM 2

// A scan that is not exhaustive follows only this side of the first branch. The other is Groestl,
// which costs a GPU more than starting afresh.
#define CHEAP_SIDE 0

typedef union {
    ulong8 whole;  // for the widest loads and stores
    u64 words[STATE_WORDS];
} State;

KERNEL stage(Order order, GLOBAL const u8 *headers, GLOBAL u8 *digests, GLOBAL Found *found,
             GLOBAL ulong8 *states, GLOBAL Lists *lists, u32 leg, u32 part) {
    DECLARE_GROESTL_TABLE(table);
    const bool stem = part == STEM, opening = stem && leg == 0;
    CONSTANT Leg *route = &ROUTES[order.coin][leg];
    const Primitive first = route->first, last = stem ? route->second : route->side[part];

    // A stem takes every item, or those that a scan has not abandoned.
    const bool listed = !stem || (leg > 0 && !order.exhaustive);
    const u32 list_leg = stem ? 0 : leg, list_side = stem ? CHEAP_SIDE : part;
    const u32 length = listed ? lists->lengths[list_leg][list_side] : order.count;

    if (leg == 0 && part == !CHEAP_SIDE && !order.exhaustive) {
        if (get_global_id(0) == 0) atomic_add(&found->abandoned, length);
        return;
    }
    if (get_group_id(0) * GROUP_SIZE >= length) return;
    if (last == GROESTL || (stem && first == GROESTL)) groestl_fill(table);

    for (u32 start = get_group_id(0) * GROUP_SIZE; start < length; start += get_global_size(0)) {
#if FULLY_UNROLLED
        // The opening's code outgrows the instruction cache. Warps in step fetch it only once.
        if (opening) barrier(CLK_LOCAL_MEM_FENCE);
#endif
        const u32 at = start + get_local_id(0);
        if (at >= length) continue;
        const u32 item = listed ? *place_of(lists, order.count, list_leg, list_side, at) : at;
        State x;
        if (opening) begin(&order, headers, item, x.words);
        else x.whole = states[item];

        NO_UNROLL for (int left = stem && !opening ? 2 : 1; left; left--)
            apply(left == 2 ? first : last, x.words, order.variant, table);

        if (stem || leg < LEGS - 1) states[item] = x.whole;
        else finish(&order, digests, found, item, x.words);
        if (stem) enlist(lists, order.count, leg, side_of(x.words[0]), item);
    }
}
