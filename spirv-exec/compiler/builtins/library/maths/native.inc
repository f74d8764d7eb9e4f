// `native_*`, which relaxed maths uses too, and `half_*`. These exist for float alone.

// Rounding the exponent down makes its field 0 for just the denormal results, and all ones for just the infinite.
BUILTIN float native_exp2(float x) {
    x = at_most(at_least(x, -BIAS), BIAS + 1);
    float power = from_bits(to_bits(floor(x) + (ROUNDER + BIAS)) << FRACTION_BITS);
    return POLYNOMIAL(x - floor(x), 1, FAST_EXP2_TERMS) * power;
}

BUILTIN float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
BUILTIN float native_exp10(float x) { return native_exp2(x * (float)(M_LN10 / M_LN2)); }

BUILTIN float native_log2(float x) {
    log_argument split = split_for_log(x);
    return multiply_add(split.offset, POLYNOMIAL(split.offset, FAST_LOG2_TERMS), split.exponent);
}

BUILTIN float native_log(float x) { return native_log2(x) * M_LN2_F; }
BUILTIN float native_log10(float x) { return native_log2(x) * (float)(M_LN2 / M_LN10); }
BUILTIN float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }

// The angle is rounded to half turns first, so the error grows with it but the result stays in range.
HELPER float fast_sinpi(float x) {
    float whole = rint(x), rest = x - whole;
    return negate_if(rest * POLYNOMIAL(rest * rest, FAST_SINPI_TERMS), to_bits(whole + ROUNDER) << 31);
}

BUILTIN float native_sin(float x) { return fast_sinpi(x * M_1_PI_F); }
BUILTIN float native_cos(float x) { return fast_sinpi(multiply_add(x, M_1_PI_F, 0.5f)); }
BUILTIN float native_tan(float x) { return native_sin(x) / native_cos(x); }

// An estimate refined to a useful precision is no faster than the divider.
BUILTIN float native_divide(float x, float y) { return x / y; }
BUILTIN float native_recip(float x) { return 1 / x; }
BUILTIN float native_rsqrt(float x) { return rsqrt(x); }
BUILTIN float native_sqrt(float x) { return sqrt(x); }

// `half_*` must keep the special cases, and a relative bound on the error.
#define HALF_AS_FULL(name) \
    BUILTIN float half_##name(float x) { return name(x); }
HALF_AS_FULL(sin)
HALF_AS_FULL(cos)
HALF_AS_FULL(tan)
HALF_AS_FULL(sqrt)
HALF_AS_FULL(rsqrt)

#define HALF_AS_NATIVE(name) \
    BUILTIN float half_##name(float x) { return native_##name(x); }
HALF_AS_NATIVE(exp)
HALF_AS_NATIVE(exp2)
HALF_AS_NATIVE(exp10)
HALF_AS_NATIVE(log)
HALF_AS_NATIVE(log2)
HALF_AS_NATIVE(log10)

BUILTIN float half_powr(float x, float y) { return native_powr(x, y); }
BUILTIN float half_divide(float x, float y) { return x / y; }
BUILTIN float half_recip(float x) { return 1 / x; }
