#include "blake256.h"

#include "common/lanes.h"

// The round counts that coins use get code of their own.
static void scan(Scan *scan) {
    if (scan->variant == 8) scan_variant(scan, 8);
    else if (scan->variant == 14) scan_variant(scan, 14);
    else scan_lanes(scan);
}

CPU_KERNEL(.hash = hash_lanes, .scan = scan);
