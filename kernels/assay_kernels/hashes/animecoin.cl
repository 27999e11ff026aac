// One program serves both coins.
#include "quark.cl"
