// Conversions of reals to integers. Rounding toward zero is the default, so it needs no overloads of its own.
#include "ranges.h"

// `Work` holds every `From`. It holds the greatest `To` as well, or else rounds that up to a power of two, which
// cannot be converted back.
#define SATURATE(From, Work, To)                                                              \
    BUILTIN To convert_##To##_sat(From from) {                                                \
        Work x = from, low = (Work)LEAST(To), high = (Work)GREATEST(To);                      \
        x = IS_SIGNED(To) && x != x ? 0 : x;                                                  \
        x = x > low ? x : low;                                                                \
        if (VALUE_BITS(To) <= (sizeof(Work) == 4 ? FLT_MANT_DIG : DBL_MANT_DIG)) {            \
            return (To)(x < high ? x : high);                                                 \
        }                                                                                     \
        return x < high ? (To)x : GREATEST(To);                                               \
    }

#define ROUND_FIRST(From, Work, To, mode, round)                                                            \
    BUILTIN To convert_##To##mode(From x) { return (To)__builtin_elementwise_##round((Work)x); }            \
    BUILTIN To convert_##To##_sat##mode(From x) { return convert_##To##_sat(__builtin_elementwise_##round((Work)x)); }

#define REAL_TO_INTEGER(To, From, Work)                     \
    BUILTIN To convert_##To(From x) { return (To)(Work)x; } \
    SATURATE(From, Work, To)                                \
    ROUND_FIRST(From, Work, To, _rte, roundeven)            \
    ROUND_FIRST(From, Work, To, _rtp, ceil)                 \
    ROUND_FIRST(From, Work, To, _rtn, floor)

FOR_INTEGERS(REAL_TO_INTEGER, float, float)
FOR_INTEGERS(REAL_TO_INTEGER, double, double)
FOR_INTEGERS(REAL_TO_INTEGER, half, float)
