// The error and gamma functions.

// For an x that is not negative: e^(-x^2) times a polynomial of a variable that maps the half line to [-1, 1].
HELPER real upper_erfc(real x) {
    x = at_most(x, PICK(10.2f, 27.35));
    real inverse = 1 / (x + 3);
    pair square = exact_product(x, x);
    binary_exponent exponent = nearest_exponent(-square.head, LOG2_E_0);
    real gaussian = POLYNOMIAL(natural_rest(-square.head, exponent) - square.tail, 1, EXP_TERMS);
    return scale(gaussian * inverse * POLYNOMIAL((x - 3) * inverse, ERFC_TERMS), exponent);
}

BUILTIN real erfc(real x) {
    real upper = upper_erfc(fabs(x));
    return fabs(x) < NEGLIGIBLE ? 1 : x < 0 ? 2 - upper : upper;
}

BUILTIN real erf(real x) {
#if REAL_BITS == 32
    real square = x * x;
    real ratio = fabs(x) * POLYNOMIAL(square, ERF_TERMS) / POLYNOMIAL(square, 1, ERF_DIVISOR_TERMS);
    return copysign(square > 15.3f ? 1 : at_most(ratio, 1), x);
#else
    return fabs(x) < 1 ? x * POLYNOMIAL(x * x, ERF_TERMS) : copysign(1 - upper_erfc(fabs(x)), x);
#endif
}

// Stirling's series takes over from the recurrence here.
#define LARGE_FOR_GAMMA 12

// gamma(x) = product / (1 + excess), with a further division by x if that is below a half.
typedef struct {
    real product, excess;
} gamma_parts;

HELPER gamma_parts small_gamma(real x) {
    real offset = x - (x < 0.5f ? 0 : at_least(rint(x), 1)), product = 1;
#pragma nounroll
    for (int k = 1; k < LARGE_FOR_GAMMA; k++) product *= x - k > offset ? x - k : 1;
    return (gamma_parts){product, offset * POLYNOMIAL(offset, INVERSE_GAMMA_TERMS)};
}

// log2(x^(x - 1/2) / e^x).
HELPER pair stirling_log2(real x) {
    pair power = multiply(precise_log2(x), x - 0.5f), decay = multiply((pair){LOG2_E_0, LOG2_E_1}, x);
    pair sum = exact_ordered_sum(power.head, -decay.head);
    return (pair){sum.head, sum.tail + (power.tail - decay.tail)};
}

// A negative argument uses the reflection gamma(-x) = -pi / (sinpi(x) * x * gamma(x)).
BUILTIN real tgamma(real x) {
    real magnitude = fabs(x), reflection = PI_0 / sinpi(x);
    if (magnitude < LARGE_FOR_GAMMA) {
        gamma_parts parts = small_gamma(magnitude);
        real gamma = parts.product / (1 + parts.excess);
        if (magnitude < 0.5f) return x < 0 ? reflection / gamma : gamma / x;
        return x > 0 ? gamma : trunc(x) == x ? REAL_NAN : reflection / (gamma * magnitude);
    }
    magnitude = at_most(magnitude, 256);
    pair power = stirling_log2(magnitude);
    real factor = POLYNOMIAL(1 / magnitude, STIRLING_TERMS);
    if (x < 0) {
        // The factor's own exponent joins the power, so that only the last step can underflow.
        int exponent;
        factor = frexp(reflection / (factor * magnitude), &exponent);
        pair sum = exact_sum(-power.head, exponent);
        power = (pair){sum.head, sum.tail - power.tail};
    }
    return x < 0 && trunc(x) == x ? REAL_NAN : scaled_exp2(power, factor);
}

BUILTIN real lgamma_r(real x, int *sign) {
    real magnitude = fabs(x), log_magnitude = log(magnitude), sine = sinpi(x), result;
    if (magnitude < LARGE_FOR_GAMMA) {
        gamma_parts parts = small_gamma(magnitude);
        result = (magnitude < 0.5f ? -log_magnitude : log(parts.product)) - finite_log1p(parts.excess);
    } else {
        real factor = POLYNOMIAL(1 / magnitude, STIRLING_TERMS);
        result = multiply_add(magnitude - 0.5f, log_magnitude - 1, log(factor) - 0.5f);
    }
    if (x < -NEGLIGIBLE) result = -log(fabs(sine * x) * (real)M_1_PI) - result;
    bool pole = x <= 0 && trunc(x) == x;
    *sign = pole || x != x ? 0 : x < 0 && sine < 0 ? -1 : 1;
    return pole || magnitude == REAL_INFINITY ? REAL_INFINITY : result;
}

BUILTIN real lgamma(real x) {
    int unused;
    return lgamma_r(x, &unused);
}
