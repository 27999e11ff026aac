// The CPU kernel of a hash that has a header and no C file of its own.
#include HASH_HEADER

#include "common/lanes.h"

CPU_KERNEL(.hash = hash_lanes, .scan = scan_lanes);
