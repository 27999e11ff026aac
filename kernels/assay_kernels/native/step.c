// One primitive of the chains, whose header ends by defining its entry point.
#include HASH_HEADER
