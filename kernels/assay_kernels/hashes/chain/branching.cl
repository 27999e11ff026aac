// The whole chain in one launch, with plain branches: the measure of what stages.cl gains.
#pragma once

#include "chain/order.cl"

KERNEL branching(Order order, GLOBAL const u8 *headers, GLOBAL u8 *digests, GLOBAL Found *found) {
    DECLARE_GROESTL_TABLE(table);
    groestl_fill(table);
    const u32 item = get_global_id(0);
    if (item >= order.count) return;

    u64 x[STATE_WORDS];
    begin(&order, headers, item, x);
    NO_UNROLL for (u32 n = 1; n < 3 * LEGS; n++) {
        CONSTANT Leg *leg = &ROUTES[order.coin][n / 3];
        const Primitive fixed = n % 3 ? leg->second : leg->first;
        apply(n % 3 == 2 ? leg->side[side_of(x[0])] : fixed, x, order.variant, table);
    }
    finish(&order, digests, found, item, x);
}
