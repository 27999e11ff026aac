#if BRANCHING
#include "chain/branching.cl"
#else
#include "chain/stages.cl"
#endif
