// Groestl-512 as in the final round of the SHA-3 contest.
// Also built for avx2-vaes.
#pragma once

#include "primitives/aes_field.h"

#if AES_INSTRUCTIONS
#include "primitives/groestl_aes.h"
STEP(w64, groestl512)
#else
#include "primitives/groestl_table.h"
TABLE_STEP(u64, groestl512)
#endif
