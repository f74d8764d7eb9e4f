// Relational functions of scalars. The resolver writes the vector forms of `select`, `any` and `all`.
#include "builtins.h"

#define COMPARISONS(T, least_normal)                                                       \
    BUILTIN int isequal(T a, T b) { return a == b; }                                       \
    BUILTIN int isnotequal(T a, T b) { return a != b; }                                    \
    BUILTIN int isgreater(T a, T b) { return a > b; }                                      \
    BUILTIN int isgreaterequal(T a, T b) { return a >= b; }                                \
    BUILTIN int isless(T a, T b) { return a < b; }                                         \
    BUILTIN int islessequal(T a, T b) { return a <= b; }                                   \
    BUILTIN int islessgreater(T a, T b) { return (a < b) | (a > b); }                      \
    BUILTIN int isordered(T a, T b) { return (a == a) & (b == b); }                        \
    BUILTIN int isunordered(T a, T b) { return (a != a) | (b != b); }                      \
    BUILTIN int isnan(T x) { return x != x; }                                              \
    BUILTIN int isinf(T x) { return __builtin_elementwise_abs(x) == (T)INFINITY; }         \
    BUILTIN int isfinite(T x) { return __builtin_elementwise_abs(x) < (T)INFINITY; }       \
    BUILTIN int isnormal(T x) { return isfinite(x) & (__builtin_elementwise_abs(x) >= least_normal); } \
    BUILTIN int signbit(T x) { return AS(SIGNED(T), x) < 0; }
COMPARISONS(half, HALF_MIN)
COMPARISONS(float, FLT_MIN)
COMPARISONS(double, DBL_MIN)

#define TOP_BIT(T)                         \
    BUILTIN int any(T x) { return x < 0; } \
    BUILTIN int all(T x) { return x < 0; }
FOR_SIGNED(TOP_BIT)

#define SELECTS(T)                                                                         \
    BUILTIN T select(T no, T yes, SIGNED(T) condition) { return condition ? yes : no; }    \
    BUILTIN T bitselect(T no, T yes, T mask) {                                             \
        UNSIGNED(T) differing = AS(UNSIGNED(T), no) ^ AS(UNSIGNED(T), yes);                \
        return AS(T, (UNSIGNED(T))(AS(UNSIGNED(T), no) ^ (differing & AS(UNSIGNED(T), mask)))); \
    }
FOR_SCALARS(SELECTS)
