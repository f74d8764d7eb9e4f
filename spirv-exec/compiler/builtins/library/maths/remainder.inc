// `fmod`, `remainder` and `remquo`: exact, and one division when the quotient fits a real's precision.

#define QUOTIENT_BITS (FRACTION_BITS - 1)

typedef struct {
    real quotient, rest;
} division;

// The operands are not negative and the quotient is below 2^QUOTIENT_BITS, so its estimate is at most 1 too high.
HELPER division divide_short(real x, real y) {
    real quotient = trunc(x / y);
    real rest = x < y ? x : fma(-quotient, y, x);
    return rest < 0 ? (division){quotient - 1, rest + y} : (division){quotient, rest};
}

// Long division of the significands, for x >= y.
OUTLINED real long_remainder(real x, real y) {
    if (!(x < REAL_INFINITY && y > 0)) return REAL_NAN;
    int x_exponent, y_exponent;
    real rest = frexp(x, &x_exponent), divisor = frexp(y, &y_exponent);
#pragma nounroll
    for (int left = x_exponent - y_exponent; left > 0; left -= QUOTIENT_BITS - 1) {
        rest = divide_short(rest * power_of_two(left < QUOTIENT_BITS ? left : QUOTIENT_BITS - 1), divisor).rest;
    }
    return rest * power_of_two(y_exponent >> 1) * power_of_two(y_exponent - (y_exponent >> 1));
}

// Of a long quotient only the lowest seven bits are right, which is what `remquo` needs.
HELPER division divide_magnitudes(real x, real y) {
    x = fabs(x);
    y = fabs(y);
    if (RARELY(!(x / y < power_of_two(QUOTIENT_BITS)))) x = long_remainder(x, y * 128);
    return divide_short(x, y);
}

BUILTIN real fmod(real x, real y) { return copysign(divide_magnitudes(x, y).rest, x); }

BUILTIN real remquo(real x, real y, int *quotient) {
    division truncated = divide_magnitudes(x, y);
    int low_bits = (int)to_bits(truncated.quotient + ROUNDER);
    real twice = truncated.rest * 2;
    bool round_up = twice > fabs(y) || (twice == fabs(y) && (low_bits & 1));
    low_bits = twice == twice ? (low_bits + round_up) & 127 : 0;
    *quotient = (to_bits(x) ^ to_bits(y)) & SIGN_BIT ? -low_bits : low_bits;
    return negate_if(round_up ? truncated.rest - fabs(y) : truncated.rest, to_bits(x));
}

BUILTIN real remainder(real x, real y) {
    int unused;
    return remquo(x, y, &unused);
}
