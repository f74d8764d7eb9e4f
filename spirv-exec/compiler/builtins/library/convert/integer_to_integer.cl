// Conversions between integers, on which the rounding mode has no effect.
#include "ranges.h"

#define CONVERT(From, To)                                                                          \
    BUILTIN To convert_##To(From x) { return (To)x; }                                              \
    BUILTIN To convert_##To##_sat(From x) {                                                        \
        From low = (long)LEAST(To) > (long)LEAST(From) ? (From)LEAST(To) : LEAST(From);            \
        From high = VALUE_BITS(To) < VALUE_BITS(From) ? (From)GREATEST(To) : GREATEST(From);       \
        return (To)(x < low ? low : x > high ? high : x);                                          \
    }

#define CONVERT_TO(To) FROM_INTEGERS(CONVERT, To)
FOR_INTEGERS(CONVERT_TO)
