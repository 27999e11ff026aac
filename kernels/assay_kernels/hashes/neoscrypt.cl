#include "neoscrypt.h"

#include "romix/kernels.cl"
