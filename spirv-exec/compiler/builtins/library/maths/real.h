// The vocabulary of the `.inc` files, each of which is compiled once for every type of real. REAL_BITS selects it.
// A literal with an `f` is exact in every type; any other is cast, so that float code never computes in double.
#include "builtins.h"

#if REAL_BITS == 16
#define real half
#define FRACTION_BITS 10
#define BIAS 15
#elif REAL_BITS == 32
#define real float
#define FRACTION_BITS 23
#define BIAS 127
#define PICK(for_float, for_double) (for_float)
#define RELAXED __softwarp_relaxed_math()
#include "coefficients_float.h"
#pragma clang diagnostic error "-Wdouble-promotion"
#else
#define real double
#define FRACTION_BITS 52
#define BIAS 1023
#define PICK(for_float, for_double) (for_double)
#include "coefficients_double.h"
#endif

typedef UNSIGNED(real) word;
typedef SIGNED(real) signed_word;

#define SIGN_BIT ((word)((word)1 << (REAL_BITS - 1)))
#define UNIT_EXPONENT ((word)((word)1 << FRACTION_BITS))
#define FRACTION_MASK ((word)(UNIT_EXPONENT - 1))
#define REAL_MIN from_bits(UNIT_EXPONENT)
#define REAL_INFINITY ((real)INFINITY)
#define REAL_NAN from_bits((word)(SIGN_BIT - UNIT_EXPONENT / 2))

// A branch that the vectorizer should skip, and a function that only such a branch calls.
#define RARELY(condition) __builtin_expect((condition), 0)
#define OUTLINED static __attribute__((overloadable, noinline, cold, const))

HELPER word to_bits(real x) { return AS(word, x); }
HELPER real from_bits(word bits) { return AS(real, bits); }
HELPER real negate_if(real x, word sign_in_top_bit) { return from_bits(to_bits(x) ^ (sign_in_top_bit & SIGN_BIT)); }
// 2^n, which must be a normal number.
HELPER real power_of_two(int n) { return from_bits((word)(n + BIAS) << FRACTION_BITS); }

// These keep a NaN in x, and are one instruction each.
HELPER real at_least(real x, real low) { return x < low ? low : x; }
HELPER real at_most(real x, real high) { return x > high ? high : x; }

// Chained `?:` stay branches, each with a mask to keep. This is always a selection.
HELPER real choose(bool condition, real yes, real no) { return condition ? yes : no; }

HELPER real multiply_add(real a, real b, real c) {
#pragma clang fp contract(on)
    return a * b + c;
}

#if REAL_BITS > 16
#include "arithmetic.h"
#endif
