#include "chain/stages.cl"
