#include "neoscrypt.h"

#include "romix/cpu.h"
