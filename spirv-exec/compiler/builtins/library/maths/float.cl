// The maths, common and geometric functions of float.
#define REAL_BITS 32
#include "families.h"
#include "native.inc"
