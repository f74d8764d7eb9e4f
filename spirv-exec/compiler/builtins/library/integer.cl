// Integer functions.
#include "builtins.h"
#include "integer_limits.h"

#define ORDERING(T)                                                                    \
    BUILTIN T min(T a, T b) { return a < b ? a : b; }                                  \
    BUILTIN T max(T a, T b) { return a > b ? a : b; }                                  \
    BUILTIN T clamp(T x, T low, T high) { return min(max(x, low), high); }             \
    BUILTIN UNSIGNED(T) abs(T x) { return x < 0 ? -(UNSIGNED(T))x : x; }               \
    BUILTIN UNSIGNED(T) abs_diff(T a, T b) { return (UNSIGNED(T))max(a, b) - (UNSIGNED(T))min(a, b); }
FOR_INTEGERS(ORDERING)

#define SUMS(T)                                                                        \
    BUILTIN T add_sat(T a, T b) { return __builtin_elementwise_add_sat(a, b); }        \
    BUILTIN T sub_sat(T a, T b) { return __builtin_elementwise_sub_sat(a, b); }        \
    BUILTIN T hadd(T a, T b) { return (a & b) + ((a ^ b) >> 1); }                      \
    BUILTIN T rhadd(T a, T b) { return (a | b) - ((a ^ b) >> 1); }
FOR_INTEGERS(SUMS)

#define BIT_COUNTS(T)                                                                  \
    BUILTIN T clz(T x) { return __builtin_clzg((UNSIGNED(T))x, BITS(T)); }             \
    BUILTIN T ctz(T x) { return __builtin_ctzg((UNSIGNED(T))x, BITS(T)); }             \
    BUILTIN T popcount(T x) { return __builtin_popcountg((UNSIGNED(T))x); }            \
    BUILTIN T rotate(T x, T count) {                                                   \
        return __builtin_elementwise_fshl((UNSIGNED(T))x, (UNSIGNED(T))x, (UNSIGNED(T))count); \
    }
FOR_INTEGERS(BIT_COUNTS)

// For the types that have one twice as wide.
#define WIDENING(T, Wide)                                                              \
    BUILTIN T mul_hi(T a, T b) { return (Wide)a * b >> BITS(T); }                      \
    BUILTIN T mad_sat(T a, T b, T c) { return clamp((Wide)((Wide)a * b + c), (Wide)LEAST(T), (Wide)GREATEST(T)); } \
    BUILTIN Wide upsample(T high, UNSIGNED(T) low) { return (UNSIGNED(Wide))high << BITS(T) | low; }
WIDENING(char, short)
WIDENING(uchar, ushort)
WIDENING(short, int)
WIDENING(ushort, uint)
WIDENING(int, long)
WIDENING(uint, ulong)

BUILTIN long mul_hi(long a, long b) { return __softwarp_s_mul_high_i64(a, b); }
BUILTIN ulong mul_hi(ulong a, ulong b) { return __softwarp_u_mul_high_i64(a, b); }

BUILTIN ulong mad_sat(ulong a, ulong b, ulong c) { return mul_hi(a, b) ? ULONG_MAX : add_sat(a * b, c); }

// The sum has 128 bits, and fits if its upper half only repeats the sign of the lower.
BUILTIN long mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * b + c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? (long)low : high < 0 ? LONG_MIN : LONG_MAX;
}

#define MAD_HI(T) BUILTIN T mad_hi(T a, T b, T c) { return (UNSIGNED(T))mul_hi(a, b) + (UNSIGNED(T))c; }
FOR_INTEGERS(MAD_HI)

#define NARROW_PRODUCTS(T)                                   \
    BUILTIN T mul24(T a, T b) { return (uint)a * (uint)b; }  \
    BUILTIN T mad24(T a, T b, T c) { return (uint)a * (uint)b + (uint)c; }
NARROW_PRODUCTS(int)
NARROW_PRODUCTS(uint)
