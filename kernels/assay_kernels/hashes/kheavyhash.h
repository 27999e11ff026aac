// Kaspa's kHeavyHash: cSHAKE256, a product with the job's matrix, and cSHAKE256 again.
// The back ends join these steps differently, since they keep their matrices in different places.
#pragma once

#include "kheavyhash/cshake.h"
#include "kheavyhash/product.h"

#define NONCE_WORD 9  // of the header, and a scan varies its low half
