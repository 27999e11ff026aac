#include "scrypt.h"

#include "romix/cpu.h"
