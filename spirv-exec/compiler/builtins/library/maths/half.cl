// The maths, common and geometric functions of half. What is not exact is computed in float and rounded once.
#define REAL_BITS 16
#include "real.h"

#include "exact.inc"
#include "common.inc"
#include "fma.inc"

// Defining an overload hides clang's declarations of the others.
#define UNARY(name)            \
    BUILTIN float name(float); \
    BUILTIN half name(half x) { return (half)name((float)x); }
UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi) UNARY(atan) UNARY(atanh) UNARY(atanpi)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanh) UNARY(tanpi)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(cbrt) UNARY(rsqrt) UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)

#define BINARY(name)                  \
    BUILTIN float name(float, float); \
    BUILTIN half name(half x, half y) { return (half)name((float)x, (float)y); }
BINARY(atan2) BINARY(atan2pi) BINARY(fmod) BINARY(hypot) BINARY(pow) BINARY(powr) BINARY(remainder)

BUILTIN float pown(float, int), rootn(float, int), lgamma_r(float, int *), remquo(float, float, int *);
BUILTIN half pown(half x, int n) { return (half)pown((float)x, n); }
BUILTIN half rootn(half x, int n) { return (half)rootn((float)x, n); }
BUILTIN half lgamma_r(half x, int *sign) { return (half)lgamma_r((float)x, sign); }
BUILTIN half remquo(half x, half y, int *quotient) { return (half)remquo((float)x, (float)y, quotient); }

BUILTIN half sincos(half x, half *cosine) {
    *cosine = cos(x);
    return sin(x);
}

BUILTIN float normalize(float);
BUILTIN half dot(half a, half b) { return a * b; }
BUILTIN half length(half p) { return fabs(p); }
BUILTIN half distance(half a, half b) { return fabs(a - b); }
BUILTIN half normalize(half p) { return (half)normalize((float)p); }

#define WIDEN(N, p) __builtin_convertvector(p, float##N)
#define NARROW(N, p) __builtin_convertvector(p, half##N)

// The squares of halves are all within a float's range.
#define GEOMETRIC(N)                                                                                         \
    BUILTIN float dot(float##N, float##N);                                                                   \
    BUILTIN float##N normalize(float##N);                                                                    \
    BUILTIN half dot(half##N a, half##N b) { return (half)dot(WIDEN(N, a), WIDEN(N, b)); }                   \
    BUILTIN half length(half##N p) { return (half)fast_length(WIDEN(N, p)); }                                \
    BUILTIN half distance(half##N a, half##N b) { return (half)fast_distance(WIDEN(N, a), WIDEN(N, b)); }    \
    BUILTIN half##N normalize(half##N p) { return NARROW(N, normalize(WIDEN(N, p))); }
GEOMETRIC(2) GEOMETRIC(3) GEOMETRIC(4)

BUILTIN float3 cross(float3, float3);
BUILTIN half3 cross(half3 a, half3 b) { return NARROW(3, cross(WIDEN(3, a), WIDEN(3, b))); }
BUILTIN half4 cross(half4 a, half4 b) { return (half4)(cross(a.xyz, b.xyz), 0); }
