// `fma`, in software where the instruction set lacks it. Follows Boldo and Melquiond, "Emulation of a FMA and
// correctly rounded sums: proved algorithms using rounding to odd" (2008).

// An inexact sum becomes whichever neighbour has its last bit set, so that a second rounding does no harm.
#define SUM_TO_ODD(T)                                                               \
    HELPER T sum_to_odd(T a, T b) {                                                 \
        T sum = a + b, from_b = sum - a;                                            \
        T error = (a - (sum - from_b)) + (b - from_b);                              \
        UNSIGNED(T) toward_zero = AS(UNSIGNED(T), sum) - ((error < 0) != (sum < 0)); \
        return error < 0 || error > 0 ? AS(T, toward_zero | 1) : sum;               \
    }
SUM_TO_ODD(float)
SUM_TO_ODD(double)

#if REAL_BITS == 16
BUILTIN half fma(half a, half b, half c) { return (half)sum_to_odd((float)a * (float)b, (float)c); }
#else

#if REAL_BITS == 32
HELPER float software_fma(float a, float b, float c) { return (float)sum_to_odd((double)a * (double)b, (double)c); }
#else
OUTLINED double software_fma(double a, double b, double c) {
    if (!is_finite_nonzero(a) || !is_finite_nonzero(b)) return a * b + c;
    if (!is_finite_nonzero(c)) return c == 0 ? a * b : c;

    // Work near 1, where nothing overflows. An addend far below the product matters only by its sign.
    int a_exponent, b_exponent, c_exponent;
    pair product = exact_product(frexp(a, &a_exponent), frexp(b, &b_exponent));
    double addend = frexp(c, &c_exponent);
    int exponent = a_exponent + b_exponent;
    if (c_exponent - exponent > 60) return c;
    pair upper = exact_sum(product.head, addend * power_of_two(clamp_exponent(c_exponent - exponent, 200)));
    pair sum = exact_sum(upper.head, sum_to_odd(upper.tail, product.tail));

    // A denormal result rounds a second time: break a tie that the first rounding made.
    double result = scale_far(sum.head, exponent);
    double lost = sum.head - scale_far(result, -exponent);
    bool false_tie = fabs(lost) == scale_far(0.5, -1074 - exponent) && lost * sum.tail > 0;
    return false_tie ? result + copysign(0x1p-1074, lost) : result;
}
#endif

BUILTIN real fma(real a, real b, real c) {
    return __softwarp_has_fma() ? __builtin_elementwise_fma(a, b, c) : software_fma(a, b, c);
}
#endif
