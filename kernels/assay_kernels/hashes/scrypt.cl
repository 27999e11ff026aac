#include "scrypt.h"

#include "romix/kernels.cl"
