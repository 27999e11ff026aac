// Keccak-256, with the padding that it had before it became SHA-3.
#pragma once

#define PASSES 1
#define PADDING KECCAK_PADDING
#include "repeated/keccak256.h"
