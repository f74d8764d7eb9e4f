// Logarithms. Each writes its argument as 2^exponent * (1 + offset), with a small offset.

typedef struct {
    // The logarithm itself if that is infinite or a NaN, while the offset is always finite.
    real exponent;
    real offset;
} log_argument;

// The exponent field of x / least, as a signed multiple of UNIT_EXPONENT.
HELPER word exponent_above(real x, real least) { return (to_bits(x) - to_bits(least)) & ~FRACTION_MASK; }

HELPER real exponent_to_real(word field) {
#if REAL_BITS == 32
    return (float)((int)field >> FRACTION_BITS);
#else
    // Before AVX-512 there is no vector instruction to shift a signed long or convert it.
    return from_bits((field >> FRACTION_BITS) ^ to_bits(ROUNDER + 2048)) - (ROUNDER + 2048);
#endif
}

HELPER real special_log(real x) { return choose(x == 0, -REAL_INFINITY, choose(x < 0, REAL_NAN, x)); }

// 1 + offset is within a factor of sqrt(2) of 1.
HELPER log_argument split_for_log(real x) {
    real correction = -0.0f;
    if (RARELY(outside(x, REAL_MIN, REAL_INFINITY))) {
        correction = choose(outside(x, from_bits(1), REAL_MIN), special_log(x), -FRACTION_BITS);
        x *= power_of_two(FRACTION_BITS);
    }
    word field = exponent_above(x, (real)M_SQRT1_2);
    return (log_argument){exponent_to_real(field) + correction, from_bits(to_bits(x) - field) - 1};
}

HELPER real log_series(real x, bool for_log1p) {
    return for_log1p ? POLYNOMIAL(x, LOG1P_TERMS) : POLYNOMIAL(x, LOG_TERMS);
}

// ln(1 + f), for an offset of `split_for_log` or of `finite_log1p`.
HELPER real log_near_one(real f, bool for_log1p) {
#if REAL_BITS == 32
    return multiply_add(f * f, log_series(f, for_log1p), f);
#else
    // The series of 2 atanh(s), with 2 s written as f - s f to keep the division's error out of the leading term.
    real s = f / (2 + f);
    return multiply_add(s, multiply_add(s * s, log_series(s * s, for_log1p), -f), f);
#endif
}

HELPER real logarithm(real x, real log_of_2, real log_of_e) {
    log_argument split = split_for_log(x);
    return multiply_add(split.exponent, log_of_2, log_near_one(split.offset, false) * log_of_e);
}

BUILTIN real log(real x) { return logarithm(x, (real)M_LN2, 1); }
BUILTIN real log2(real x) { return logarithm(x, 1, LOG2_E_0); }

// The constant comes in two parts, so that a power of ten gives an integer.
BUILTIN real log10(real x) {
    log_argument split = split_for_log(x);
    real small = multiply_add(log_near_one(split.offset, false), (real)M_LOG10E, split.exponent * LOG10_2_1);
    return multiply_add(split.exponent, LOG10_2_0, small);
}

// ln(1 + x), for a finite x above -1. As 1 + x rounds, the offset comes from x itself; in [-1/4, 1/2) it is exact.
HELPER real finite_log1p(real x) {
    word field = exponent_above(1 + x, 0.75f);
    // Four times the inverse power, which alone could be denormal.
    real inverse = from_bits(to_bits(4) - field);
    real offset = multiply_add(x * inverse, 0.25f, multiply_add(inverse, 0.25f, -1));
    return multiply_add(exponent_to_real(field), (real)M_LN2, log_near_one(offset, true));
}

BUILTIN real log1p(real x) {
    real result = choose(x == 0, x, finite_log1p(x));
    if (RARELY(outside(1 + x, REAL_MIN, REAL_INFINITY))) result = special_log(1 + x);
    return result;
}

// log2(x) with about 7 bits more than a real has. The head alone is meaningful if it is not finite.
HELPER pair precise_log2(real x) {
    log_argument split = split_for_log(x);
    real f = split.offset, inverse = 1 / (2 + f);
    real s = f * inverse, square = s * s;
    real s_tail = residual(-s, f, multiply_add(s, -2, f)) * inverse;

    // log2(1 + f) = s * series, where the series is 2 / ln 2 + square * rest.
    real rest = POLYNOMIAL(square, POW_LOG2_TERMS);
    real series = multiply_add(square, rest, 2 * LOG2_E_0);
    real series_tail = residual(square, rest, 2 * LOG2_E_0 - series) + 2 * LOG2_E_1;
    pair product = exact_product(s, series);
    real slope = multiply_add(square, 2.97f, 2 * LOG2_E_0);
    real tail = multiply_add(s_tail, slope, multiply_add(s, series_tail, product.tail));

    pair sum = exact_ordered_sum(split.exponent, product.head);
    return (pair){sum.head, sum.tail + tail};
}
