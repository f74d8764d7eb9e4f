// Functions that round, compare or take a number apart. All are exact or correctly rounded.

BUILTIN real fabs(real x) { return __builtin_elementwise_abs(x); }
BUILTIN real copysign(real x, real y) { return __builtin_elementwise_copysign(x, y); }
BUILTIN real floor(real x) { return __builtin_elementwise_floor(x); }
BUILTIN real ceil(real x) { return __builtin_elementwise_ceil(x); }
BUILTIN real trunc(real x) { return __builtin_elementwise_trunc(x); }
BUILTIN real rint(real x) { return __builtin_elementwise_roundeven(x); }
BUILTIN real sqrt(real x) { return __builtin_elementwise_sqrt(x); }
BUILTIN real fmin(real x, real y) { return __builtin_elementwise_min(x, y); }
BUILTIN real fmax(real x, real y) { return __builtin_elementwise_max(x, y); }
BUILTIN real mad(real a, real b, real c) { return multiply_add(a, b, c); }
BUILTIN real nan(word code) { return from_bits(to_bits(REAL_NAN) | (code & FRACTION_MASK)); }
BUILTIN real fdim(real x, real y) { return x <= y ? 0 : x - y; }
BUILTIN real maxmag(real x, real y) { return choose(fabs(x) > fabs(y), x, choose(fabs(y) > fabs(x), y, fmax(x, y))); }
BUILTIN real minmag(real x, real y) { return choose(fabs(x) < fabs(y), x, choose(fabs(y) < fabs(x), y, fmin(x, y))); }

HELPER real just_below(real positive) { return from_bits(to_bits(positive) - 1); }

// Adding a half would carry the number just below a half up to 1.
BUILTIN real round(real x) { return trunc(x + copysign(just_below(0.5f), x)); }

BUILTIN real modf(real x, real *whole) {
    *whole = trunc(x);
    return copysign(fabs(x) == REAL_INFINITY ? 0 : x - trunc(x), x);
}

BUILTIN real fract(real x, real *whole) {
    *whole = floor(x);
    real fraction = at_most(x - floor(x), just_below(1));
    return x == 0 || fabs(x) == REAL_INFINITY ? from_bits(to_bits(x) & SIGN_BIT) : fraction;
}

BUILTIN real nextafter(real x, real y) {
    word next = (x < y) == (x > 0) ? to_bits(x) + 1 : to_bits(x) - 1;
    next = x == 0 ? (to_bits(y) & SIGN_BIT) | 1 : next;
    return choose(x != x || y != y, x + y, choose(x == y, y, from_bits(next)));
}

HELPER bool is_finite_nonzero(real x) { return fabs(x) > 0 && fabs(x) < REAL_INFINITY; }

BUILTIN real frexp(real x, int *exponent) {
    bool denormal = fabs(x) < REAL_MIN;
    word bits = to_bits(x * (denormal ? power_of_two(FRACTION_BITS) : 1));
    int field = (int)((bits & ~SIGN_BIT) >> FRACTION_BITS) - (denormal ? FRACTION_BITS : 0);
    *exponent = is_finite_nonzero(x) ? field - (BIAS - 1) : 0;
    return is_finite_nonzero(x) ? from_bits((bits & (SIGN_BIT | FRACTION_MASK)) | to_bits(0.5f)) : x;
}

BUILTIN int ilogb(real x) {
    int exponent;
    frexp(x, &exponent);
    int special = x == 0 ? FP_ILOGB0 : x != x ? FP_ILOGBNAN : INT_MAX;
    return is_finite_nonzero(x) ? exponent - 1 : special;
}

BUILTIN real logb(real x) {
    int exponent;
    frexp(x, &exponent);
    return choose(is_finite_nonzero(x), (real)(exponent - 1), choose(x == 0, -REAL_INFINITY, fabs(x)));
}

HELPER int clamp_exponent(int n, int limit) { return n < -limit ? -limit : n > limit ? limit : n; }

#if REAL_BITS == 16
BUILTIN half ldexp(half x, int n) { return (half)((float)x * as_float((clamp_exponent(n, 64) + 127) << 23)); }
#else
// Of the two products only the second can round.
OUTLINED real scale_far(real x, int n) {
    int exponent;
    real fraction = frexp(x, &exponent);
    int total = clamp_exponent(exponent + clamp_exponent(n, 4 * BIAS), BIAS + 2 * FRACTION_BITS);
    return fraction * power_of_two(total >> 1) * power_of_two(total - (total >> 1));
}

BUILTIN real ldexp(real x, int n) {
    if (RARELY(n <= -BIAS || n > BIAS)) return scale_far(x, n);
    return x * power_of_two(n);
}
#endif
