// SHA-256, three times.
#pragma once

#define PASSES 3
#include "repeated/sha256.h"
