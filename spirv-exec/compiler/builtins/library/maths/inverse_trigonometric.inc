// Inverse sine, cosine and tangent. Each helper gives its angle in the unit in which a half turn is `half_turn`.

HELPER real from_radians(real angle, real half_turn) { return half_turn == 1 ? angle * (real)M_1_PI : angle; }

// asin |x| up to a half, and beyond that half of acos |x|.
HELPER real reduced_asin(real x) {
    bool beyond = fabs(x) > 0.5f;
    real square = beyond ? multiply_add(fabs(x), -0.5f, 0.5f) : x * x;
    real sine = beyond ? sqrt(square) : fabs(x);
#ifdef RELAXED
    if (RELAXED) return multiply_add(sine * square, POLYNOMIAL(square, FAST_ASIN_TERMS), sine);
#endif
    return multiply_add(sine * square, POLYNOMIAL(square, ASIN_TERMS), sine);
}

HELPER real asin_in(real x, real half_turn) {
    real angle = from_radians(reduced_asin(x), half_turn);
    return copysign(fabs(x) > 0.5f ? multiply_add(angle, -2, half_turn / 2) : angle, x);
}

HELPER real acos_in(real x, real half_turn) {
    real angle = copysign(from_radians(reduced_asin(x), half_turn), x);
    return fabs(x) > 0.5f ? multiply_add(angle, 2, x < 0 ? half_turn : 0) : half_turn / 2 - angle;
}

// For t in [0, 1].
HELPER real reduced_atan(real t) {
#ifdef RELAXED
    if (RELAXED) return t * POLYNOMIAL(t * t, 1, FAST_ATAN_TERMS);
#endif
    return multiply_add(t * (t * t), POLYNOMIAL(t * t, ATAN_TERMS), t);
}

HELPER real atan_in(real x, real half_turn) {
    bool steep = fabs(x) > 1;
    real angle = from_radians(reduced_atan(choose(steep, 1 / fabs(x), fabs(x))), half_turn);
    // Programs compare atan with the host's to about an ulp, which takes the low part of a right angle.
    real low = half_turn == 1 ? 0 : PI_1 / 2;
    return copysign(steep ? half_turn / 2 - (angle - low) : angle, x);
}

HELPER real atan2_in(real y, real x, real half_turn) {
    bool steep = fabs(y) > fabs(x);
    real angle = from_radians(reduced_atan((steep ? fabs(x) : fabs(y)) / (steep ? fabs(y) : fabs(x))), half_turn);
    // Two zeros or two infinities have no quotient.
    angle = fabs(y) == fabs(x) ? (y == 0 ? 0 : half_turn / 4) : angle;
    angle = steep ? half_turn / 2 - angle : angle;
    return copysign((signed_word)to_bits(x) < 0 ? half_turn - angle : angle, y);
}

BUILTIN real asin(real x) { return asin_in(x, PI_0); }
BUILTIN real acos(real x) { return acos_in(x, PI_0); }
BUILTIN real atan(real x) { return atan_in(x, PI_0); }
BUILTIN real atan2(real y, real x) { return atan2_in(y, x, PI_0); }
BUILTIN real asinpi(real x) { return asin_in(x, 1); }
BUILTIN real acospi(real x) { return acos_in(x, 1); }
BUILTIN real atanpi(real x) { return atan_in(x, 1); }
BUILTIN real atan2pi(real y, real x) { return atan2_in(y, x, 1); }
