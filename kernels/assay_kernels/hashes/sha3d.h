// SHA3-256, twice.
#pragma once

#define PASSES 2
#define PADDING SHA3_PADDING
#include "repeated/keccak256.h"
