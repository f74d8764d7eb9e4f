// Hyperbolic functions and their inverses.

// With |x| = n ln 2 + r, sinh and cosh are both (2^n + sign 2^-n) / 2 * cosh r + (2^n - sign 2^-n) / 2 * sinh r.
HELPER real hyperbolic(real x, real sign) {
    x = at_most(fabs(x), PICK(89.5f, 710.5));
    binary_exponent exponent = nearest_exponent(x, LOG2_E_0);
    real rest = natural_rest(x, exponent), square = rest * rest;
    // Halved once more, since the result may be finite when 2^n / 2 is not.
    real rising = power_of_two(exponent, -2);
    real falling = from_bits(2 * to_bits(0.25f) - to_bits(at_most(rising, 0x1p40f)));
    real even = multiply_add(falling, sign, rising), odd = multiply_add(falling, -sign, rising);
    real sinh_rest = multiply_add(rest * square, POLYNOMIAL(square, SINH_TERMS), rest);
    return 2 * (even + multiply_add(odd, sinh_rest, even * square * POLYNOMIAL(square, COSH_TERMS)));
}

BUILTIN real sinh(real x) { return choose(fabs(x) < NEGLIGIBLE, x, copysign(hyperbolic(x, -1), x)); }
BUILTIN real cosh(real x) { return hyperbolic(x, 1); }

BUILTIN real tanh(real x) {
#ifdef RELAXED
    if (RELAXED) {
        real square = x * x;
        real ratio = x * POLYNOMIAL(square, 1, FAST_TANH_TERMS) / POLYNOMIAL(square, 1, FAST_TANH_DIVISOR_TERMS);
        return square > 42 ? copysign(1.0f, x) : ratio;
    }
#endif
    real below_one = scaled_expm1(at_least(-2 * fabs(x), -EXP_SATURATION), 0);
    return copysign(below_one / (below_one + 2), x);
}

// From here on, 1 vanishes beside x^2, and both inverses are ln 2x.
#define LARGE_FOR_SQUARE PICK(0x1p13f, 0x1p28)

HELPER real inverse_hyperbolic(real x, real log1p_argument) {
    bool large = x > LARGE_FOR_SQUARE;
    real result = finite_log1p(large ? x - 1 : log1p_argument) + (large ? (real)M_LN2 : 0);
    return x < REAL_INFINITY ? result : x;
}

BUILTIN real asinh(real x) {
    return copysign(inverse_hyperbolic(fabs(x), fabs(x) + x * x / (1 + sqrt(multiply_add(x, x, 1)))), x);
}

BUILTIN real acosh(real x) {
    real excess = x - 1;
    return choose(x < 1, REAL_NAN, inverse_hyperbolic(x, excess + sqrt(multiply_add(excess, excess, 2 * excess))));
}

BUILTIN real atanh(real x) {
    real result = 0.5f * finite_log1p(2 * fabs(x) / (1 - fabs(x)));
    return copysign(choose(fabs(x) < 1, result, choose(fabs(x) == 1, REAL_INFINITY, REAL_NAN)), x);
}
