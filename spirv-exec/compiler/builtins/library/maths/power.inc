// Powers and roots.

HELPER pair multiply(pair x, real y) {
    pair product = exact_product(x.head, y);
    return (pair){product.head, multiply_add(x.tail, y, product.tail)};
}

// The special cases of `powr` are just what infinities and NaNs make of 2^(y log2 x).
BUILTIN real powr(real x, real y) {
#ifdef RELAXED
    if (RELAXED) return native_powr(x, y);
#endif
    return scaled_exp2(multiply(precise_log2(x), y), 1);
}

BUILTIN real pow(real x, real y) {
    // The exponent is usually a constant or uniform, which makes this test free.
    if (y == 2) return x * x;
    real result = powr(fabs(x), y);
    if (RARELY((signed_word)to_bits(x) < 0 || result != result)) {
        bool whole = trunc(y) == y, odd = whole && trunc(y * 0.5f) != y * 0.5f;
        result = y == 0 || x == 1 || (x == -1 && whole) ? 1 : result;
        result = odd ? copysign(result, x) : result;
        result = !whole && x < 0 && x > -REAL_INFINITY ? REAL_NAN : result;
    }
    return result;
}

// A float cannot hold every int.
HELPER pair to_pair(int n) {
#if REAL_BITS == 32
    return exact_ordered_sum((real)(n & ~255), (real)(n & 255));
#else
    return (pair){n, 0};
#endif
}

HELPER real keep_sign_if_odd(real magnitude, real x, int n) {
    return negate_if(magnitude, to_bits(x) & ((word)n << (REAL_BITS - 1)));
}

HELPER real integer_power(real magnitude, int n) {
#ifdef RELAXED
    if (RELAXED) return native_powr(magnitude, (real)n);
#endif
    pair logarithm = precise_log2(magnitude), y = to_pair(n);
    pair product = multiply(logarithm, y.head);
    return scaled_exp2((pair){product.head, multiply_add(logarithm.head, y.tail, product.tail)}, 1);
}

BUILTIN real pown(real x, int n) {
    if (n == 2) return x * x;
    if (n == 3) return x * x * x;
    return n == 0 ? 1 : keep_sign_if_odd(integer_power(fabs(x), n), x, n);
}

// An n that a float rounds is so large that its error cannot show.
BUILTIN real rootn(real x, int n) {
    pair logarithm = precise_log2(fabs(x));
    real inverse = 1 / (real)n, head = logarithm.head * inverse;
    real tail = (residual(-head, (real)n, logarithm.head) + logarithm.tail) * inverse;
    real result = keep_sign_if_odd(scaled_exp2((pair){head, tail}, 1), x, n);
    return n == 0 || (x < 0 && !(n & 1)) ? REAL_NAN : result;
}

#if REAL_BITS == 32
PURE float __softwarp_rsqrt_f32(float);
BUILTIN float rsqrt(float x) { return __softwarp_rsqrt_f32(x); }
#else
BUILTIN double rsqrt(double x) { return 1 / sqrt(x); }
#endif

// Improves r, an estimate of 1 / cbrt(x), by the series of (1 - error)^(-1/3).
HELPER real refine_inverse_cbrt(real x, real r) {
    real error = multiply_add(-x * r, r * r, 1);
    return multiply_add(r * error, POLYNOMIAL(error, (real)(1.0 / 3), (real)(2.0 / 9), (real)(14.0 / 81)), r);
}

BUILTIN real cbrt(real x) {
    real magnitude = fabs(x), factor = 1;
    if (RARELY(outside(magnitude, PICK(0x1p-90f, 0x1p-900), PICK(0x1p90f, 0x1p900)))) {
        factor = is_finite_nonzero(x) ? (magnitude < 1 ? 0x1p-40f : 0x1p40f) : magnitude;
        magnitude = is_finite_nonzero(x) ? magnitude * (magnitude < 1 ? 0x1p120f : 0x1p-120f) : 1;
    }
    // The bits of a number are nearly its logarithm, so a third of them gives a root within 4%.
    int third = (int)((float)(int)(to_bits(magnitude) >> (REAL_BITS - 32)) * (1.0f / 3));
    real r = from_bits((word)(PICK(0x54a23000, 0x553ef000) - third) << (REAL_BITS - 32));
    r = refine_inverse_cbrt(magnitude, r);
#if REAL_BITS == 64
    r = refine_inverse_cbrt(magnitude, r);
#endif
    real root = magnitude * (r * r);
    root = multiply_add(multiply_add(-root * root, root, magnitude), r * r * (real)(1.0 / 3), root);
    return copysign(root * factor, x);
}

// Whether a sum of squares has overflowed or lost bits to underflow, or is a NaN.
HELPER bool needs_rescaling(real squares) { return outside(squares, PICK(0x1p-100f, 0x1p-900), REAL_INFINITY); }

// The factor for up to four terms that cures that. A smaller one would lose bits of the least in `normalize`.
HELPER real rescaling(real squares) { return squares < 1 ? PICK(0x1p100f, 0x1p650) : PICK(0x1p-65f, 0x1p-513); }
HELPER real invert_power_of_two(real x) { return from_bits(2 * to_bits(1) - to_bits(x)); }

BUILTIN real hypot(real x, real y) {
    real squares = multiply_add(x, x, y * y), factor = 1;
    if (RARELY(needs_rescaling(squares))) {
        real scale = rescaling(squares);
        bool infinite = fabs(x) == REAL_INFINITY || fabs(y) == REAL_INFINITY;
        squares = infinite ? REAL_INFINITY : multiply_add(x * scale, x * scale, (y * scale) * (y * scale));
        factor = invert_power_of_two(scale);
    }
    return sqrt(squares) * factor;
}
