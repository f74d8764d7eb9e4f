// C11 atomics on reals, with the arithmetic of cl_ext_float_atomics.
#include "c11.h"

ATOMICS(half, ushort)
ATOMICS(float, uint)
ATOMICS(double, ulong)
