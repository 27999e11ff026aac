// Animecoin: Quark with its first two steps exchanged.
// Also built for avx2-vaes.
#include "chain/cpu.h"

CHAIN_KERNEL(ANIMECOIN);
