// Also built for avx2-sha.
#include "sha256t.h"

#include "repeated/sha256_cpu.h"
