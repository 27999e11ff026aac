// The chain on an OpenCL device.
//
// A GPU runs both sides of a branch on which its threads differ. So each leg is three launches of
// `stage`: its stem, which sorts the items into two lists, and then each side over its own list.
// The lists' lengths stay on the device. One kernel serves every stage of both coins, which keeps
// the compiler's work to one copy of each primitive.
#pragma once

#include "chain/primitives.h"
#include "common/scan.cl"

// A stage is a leg's stem, or side 0 or 1.
#define STEM 2

// A scan that is not exhaustive follows only this side of the first branch. The other is Groestl,
// which costs a GPU more than starting afresh.
#define CHEAP_SIDE 0

typedef struct {
    u32 coin, variant, count;
    u32 exhaustive, first, top;  // the rest is for a scan
    Header header;
} Order;

// A scan has no headers or digests, and `hash` nothing in which to report.
typedef struct {
    GLOBAL const u8 *headers;
    GLOBAL u8 *digests;
    GLOBAL Found *found;
} Ends;

// Each branch has `count` places, which side 0 fills from the front and side 1 from the back.
typedef struct {
    u32 lengths[LEGS][2];
    u32 places[];
} Lists;

INLINE GLOBAL u32 *place_of(GLOBAL Lists *lists, u32 count, u32 leg, u32 side, u32 position) {
    return lists->places + leg * count + (side ? count - 1 - position : position);
}

#ifdef NVIDIA
// One counter takes 1.3e9 increments a second, which is too few. So the threads of a warp that
// chose the same side send the lowest of them to claim places for all.
INLINE u32 claim_position(GLOBAL u32 lengths[2], u32 side) {
    u32 active, set, below, first = 0;
    __asm__ volatile("activemask.b32 %0;" : "=r"(active));
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                     : "=r"(set)
                     : "r"(side), "r"(active));
    __asm__("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    const u32 alike = side ? set : active & ~set, rank = popcount(alike & below);
    if (rank == 0) first = atomic_add(&lengths[side], popcount(alike));
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;"
                     : "+r"(first)
                     : "r"(31 - clz(alike & -alike)), "r"(active));
    return first + rank;
}
#else
INLINE u32 claim_position(GLOBAL u32 lengths[2], u32 side) { return atomic_inc(&lengths[side]); }
#endif

INLINE void enlist(GLOBAL Lists *lists, u32 count, u32 leg, u32 side, u32 item) {
    *place_of(lists, count, leg, side, claim_position(lists->lengths[leg], side)) = item;
}

INLINE void begin(const Order *order, Ends ends, u32 item, u64 state[STATE_WORDS]) {
    u64 x[HEADER_WORDS];
    if (ends.headers) {
        UNROLL for (int i = 0; i < HEADER_WORDS; i++)
            x[i] = load64(ends.headers + (size_t)item * HEADER_SIZE + 8 * i);
    } else {
        UNROLL for (int i = 0; i < HEADER_WORDS; i++)
            x[i] = upsample(order->header.words[2 * i + 1], order->header.words[2 * i]);
        x[NONCE_OFFSET / 8] |= (u64)(order->first + item) << 8 * (NONCE_OFFSET % 8);
    }
    apply_to_header(ROUTES[order->coin][0].first, x);
    UNROLL for (int i = 0; i < STATE_WORDS; i++) state[i] = x[i];
}

INLINE void finish(const Order *order, Ends ends, u32 item, const u64 state[STATE_WORDS]) {
    if (ends.digests) {
        UNROLL for (int i = 0; i < DIGEST_SIZE / 8; i++)
            store64(ends.digests + (size_t)item * DIGEST_SIZE + 8 * i, state[i]);
    } else if (top_of(state) <= order->top) {
        report(ends.found, order->first + item);
    }
}

#if TABLE_COPIES
#define DECLARE_TABLE(table) LOCAL u64 table[GROESTL_LOCAL_WORDS]
#else
#define DECLARE_TABLE(table) GroestlTable table = GROESTL_TABLE
#define groestl_fill(table)
#endif

#if BRANCHING
// The whole chain in one launch, as the measure of what the lists gain.
KERNEL branching(Order order, GLOBAL const u8 *headers, GLOBAL u8 *digests, GLOBAL Found *found) {
    const Ends ends = {headers, digests, found};
    DECLARE_TABLE(table);
    groestl_fill(table);
    for (u32 item = get_global_id(0); item < order.count; item += get_global_size(0)) {
        u64 x[STATE_WORDS];
        begin(&order, ends, item, x);
        NO_UNROLL for (u32 n = 1; n < 3 * LEGS; n++) {
            CONSTANT Leg *leg = &ROUTES[order.coin][n / 3];
            const Primitive next = n % 3 == 0 ? leg->first : n % 3 == 1 ? leg->second : leg->side[side_of(x[0])];
            apply(next, x, order.variant, table);
#ifdef NVIDIA
            __asm__ volatile("bar.warp.sync -1;");  // or the sides may never join again
#endif
        }
        finish(&order, ends, item, x);
    }
}
#else
KERNEL stage(Order order, GLOBAL const u8 *headers, GLOBAL u8 *digests, GLOBAL Found *found,
             GLOBAL ulong8 *states, GLOBAL Lists *lists, u32 leg, u32 part) {
    DECLARE_TABLE(table);
    const Ends ends = {headers, digests, found};
    const bool stem = part == STEM, opening = stem && leg == 0;
    const Leg route = ROUTES[order.coin][leg];
    const Primitive last = stem ? route.second : part ? route.side[1] : route.side[0];

    // A stem takes every item, or those that a scan has not abandoned.
    const bool listed = !stem || (leg > 0 && !order.exhaustive);
    const u32 list_leg = stem ? 0 : leg, list_side = stem ? CHEAP_SIDE : part;
    const u32 length = listed ? lists->lengths[list_leg][list_side] : order.count;
    if (leg == 0 && part == !CHEAP_SIDE && !order.exhaustive) {
        if (get_global_id(0) == 0) atomic_add(&found->abandoned, length);
        return;
    }
    if (get_group_id(0) * GROUP_SIZE >= length) return;

    if (last == GROESTL || (stem && route.first == GROESTL)) groestl_fill(table);

    for (u32 position = get_global_id(0); position < length; position += get_global_size(0)) {
        const u32 item = listed ? *place_of(lists, order.count, list_leg, list_side, position) : position;
        union {
            ulong8 whole;
            u64 words[STATE_WORDS];
        } x;
        if (opening) begin(&order, ends, item, x.words);
        else x.whole = states[item];

        NO_UNROLL for (int left = stem && !opening ? 2 : 1; left; left--)
            apply(left == 2 ? route.first : last, x.words, order.variant, table);

        if (stem || leg < LEGS - 1) states[item] = x.whole;
        else finish(&order, ends, item, x.words);
        if (stem) enlist(lists, order.count, leg, side_of(x.words[0]), item);
    }
}
#endif
