// Conversions to reals. The processor always rounds to nearest; a directed mode then steps to a neighbour.
// A conversion that is always exact needs no overloads for the modes.
#include "ranges.h"

// Defines the three directed modes from a helper whose last operand says whether the magnitude rounds up.
#define DIRECTED(From, To, helper)                                          \
    BUILTIN To convert_##To##_rtz(From x) { return helper(x, false); }      \
    BUILTIN To convert_##To##_rtp(From x) { return helper(x, x > 0); }      \
    BUILTIN To convert_##To##_rtn(From x) { return helper(x, x < 0); }

#define NEAREST(From, To) \
    BUILTIN To convert_##To(From x) { return (To)x; }

FROM_INTEGERS(NEAREST, float)
FROM_INTEGERS(NEAREST, double)
FOR_REALS(NEAREST, float)
FOR_REALS(NEAREST, double)
NEAREST(half, half)
NEAREST(float, half)

// One step in a real's bits is one step in its magnitude, from infinity to the greatest finite number too.
#define NARROWING(From, To)                                                                                \
    HELPER To narrow_to_##To(From x, bool away) {                                                          \
        To nearest = convert_##To(x);                                                                      \
        From wanted = __builtin_elementwise_abs(x), found = __builtin_elementwise_abs((From)nearest);      \
        return AS(To, (UNSIGNED(To))(AS(UNSIGNED(To), nearest) + (away ? found < wanted : -(found > wanted)))); \
    }                                                                                                      \
    DIRECTED(From, To, narrow_to_##To)

NARROWING(double, float)
NARROWING(float, half)

// Rounds to odd, after which rounding to half in any mode gives what rounding the double would.
HELPER float to_odd_float(double x) {
    float truncated = convert_float_rtz(x);
    return as_float(as_uint(truncated) | ((double)truncated != x));
}

// Any integer that a float would round is far beyond a half's range.
#define THROUGH_FLOAT(From, to_float)                                                   \
    BUILTIN half convert_half(From x) { return (half)to_float(x); }                     \
    BUILTIN half convert_half_rtz(From x) { return convert_half_rtz(to_float(x)); }     \
    BUILTIN half convert_half_rtp(From x) { return convert_half_rtp(to_float(x)); }     \
    BUILTIN half convert_half_rtn(From x) { return convert_half_rtn(to_float(x)); }

THROUGH_FLOAT(double, to_odd_float)
FROM_INTEGERS(THROUGH_FLOAT, convert_float)

// Without the bits that the real has no room for, the magnitude converts exactly.
#define WIDE_INTEGER(From, To, precision)                                                     \
    HELPER To shorten_to_##To(From x, bool away) {                                            \
        UNSIGNED(From) magnitude = x < 0 ? -(UNSIGNED(From))x : x;                            \
        int length = BITS(From) - __builtin_clzg(magnitude | 1);                              \
        int excess = length > precision ? length - precision : 0;                             \
        UNSIGNED(From) kept = magnitude >> excess << excess;                                  \
        To rounded = AS(To, AS(UNSIGNED(To), (To)kept) + (away && kept != magnitude));        \
        return x < 0 ? -rounded : rounded;                                                    \
    }                                                                                         \
    DIRECTED(From, To, shorten_to_##To)

WIDE_INTEGER(int, float, FLT_MANT_DIG)
WIDE_INTEGER(uint, float, FLT_MANT_DIG)
WIDE_INTEGER(long, float, FLT_MANT_DIG)
WIDE_INTEGER(ulong, float, FLT_MANT_DIG)
WIDE_INTEGER(long, double, DBL_MANT_DIG)
WIDE_INTEGER(ulong, double, DBL_MANT_DIG)
