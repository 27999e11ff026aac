// Also built for avx2-sha.
#include "sha256d.h"

#include "repeated/sha256_cpu.h"
