// SHA-256, twice.
#pragma once

#define PASSES 2
#include "repeated/sha256.h"
