// C11 atomics on 64-bit integers.
#include "c11.h"

INTEGER_ATOMICS(long)
INTEGER_ATOMICS(ulong)
