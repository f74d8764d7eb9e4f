// Loads and stores that convert between halves in memory and wider reals.
#include "builtins.h"

BUILTIN float vload_half(size_t offset, const half *p) { return p[offset]; }

#define STORE(From, mode) \
    BUILTIN void vstore_half##mode(From x, size_t offset, half *p) { p[offset] = convert_half##mode(x); }
#define STORES(From) STORE(From, ) STORE(From, _rtz) STORE(From, _rtp) STORE(From, _rtn)

STORES(float)
STORES(double)
