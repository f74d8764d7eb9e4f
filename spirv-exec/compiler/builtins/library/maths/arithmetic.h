// Polynomials, rounding by addition, and arithmetic beyond the precision of a float or a double.

// Adding this to a number below 2^(FRACTION_BITS - 1) rounds it to an integer, which the low bits of the sum hold.
#define ROUNDER PICK(0x1.8p23f, 0x1.8p52)

// Whether x is not in [low, high), which are positive. Their bits order as they do, so one comparison is enough.
HELPER bool outside(real x, real low, real high) { return to_bits(x) - to_bits(low) >= to_bits(high) - to_bits(low); }

// Horner's rule. The higher terms of a long polynomial form two chains, which halves their latency.
HELPER real polynomial(real x, const real *terms, int count) {
    int next = count - 1;
    real sum = terms[next--];
    if (count > 9) {
        real other = terms[next--];
#pragma unroll
        for (; next > 2; next -= 2) {
            sum = multiply_add(sum, x * x, terms[next]);
            other = multiply_add(other, x * x, terms[next - 1]);
        }
        sum = multiply_add(sum, x, other);
    }
#pragma unroll
    for (; next >= 0; next--) sum = multiply_add(sum, x, terms[next]);
    return sum;
}

// The coefficients are in rising powers.
#define POLYNOMIAL(x, ...) polynomial(x, (real[]){__VA_ARGS__}, sizeof((real[]){__VA_ARGS__}) / sizeof(real))

// The unevaluated sum of a number and a much smaller one.
typedef struct {
    real head, tail;
} pair;

HELPER pair exact_sum(real a, real b) {
    real sum = a + b;
    real from_b = sum - a;
    return (pair){sum, (a - (sum - from_b)) + (b - from_b)};
}

// Needs |large| >= |small|, or large = 0.
HELPER pair exact_ordered_sum(real large, real small) {
    real sum = large + small;
    return (pair){sum, (large - sum) + small};
}

// a * b + c without the product's rounding error, for a c that cancels most of the product. Unlike `fma` it is
// cheap on every instruction set, but it may go wrong near overflow and underflow.
HELPER real residual(real a, real b, real c) {
    if (__softwarp_has_fma()) return __builtin_elementwise_fma(a, b, c);
#if REAL_BITS == 32
    return (float)((double)a * (double)b + (double)c);
#else
    // Dekker's product: halves of 26 bits multiply exactly.
    real a_head = from_bits((to_bits(a) + (1 << 26)) & -(1L << 27)), a_tail = a - a_head;
    real b_head = from_bits((to_bits(b) + (1 << 26)) & -(1L << 27)), b_tail = b - b_head;
    real product = a * b;
    return (product + c) + (a_head * b_head - product + a_head * b_tail + a_tail * b_head + a_tail * b_tail);
#endif
}

HELPER pair exact_product(real a, real b) { return (pair){a * b, residual(a, b, -(a * b))}; }
