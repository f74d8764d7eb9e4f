// The geometric functions. Lengths rescale their vector only when its squares overflow or underflow.

#define real2 JOIN(real, 2)
#define real3 JOIN(real, 3)
#define real4 JOIN(real, 4)

BUILTIN real dot(real a, real b) { return a * b; }
BUILTIN real dot(real2 a, real2 b) { return multiply_add(a.y, b.y, a.x * b.x); }
BUILTIN real dot(real3 a, real3 b) { return multiply_add(a.z, b.z, dot(a.xy, b.xy)); }
BUILTIN real dot(real4 a, real4 b) { return multiply_add(a.w, b.w, dot(a.xyz, b.xyz)); }

// Not fused, so that the product of a vector with itself is 0.
BUILTIN real3 cross(real3 a, real3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
BUILTIN real4 cross(real4 a, real4 b) { return (real4)(cross(a.xyz, b.xyz), 0); }

BUILTIN real length(real p) { return fabs(p); }
BUILTIN real distance(real a, real b) { return fabs(a - b); }
BUILTIN real normalize(real p) { return p == 0 || p != p ? p : copysign((real)1, p); }

#ifdef RELAXED
#define MAY_SKIP_RESCALING RELAXED
#else
#define MAY_SKIP_RESCALING false
#endif

#define LENGTHS(V)                                                                       \
    BUILTIN real length(V p) {                                                           \
        real squares = dot(p, p), factor = 1;                                            \
        if (!MAY_SKIP_RESCALING && RARELY(needs_rescaling(squares))) {                   \
            factor = invert_power_of_two(rescaling(squares));                            \
            p *= rescaling(squares);                                                     \
            squares = dot(p, p);                                                         \
        }                                                                                \
        return sqrt(squares) * factor;                                                   \
    }                                                                                    \
    BUILTIN real distance(V a, V b) { return length(a - b); }                            \
    BUILTIN V normalize(V p) {                                                           \
        real squares = dot(p, p);                                                        \
        if (RARELY(needs_rescaling(squares))) {                                          \
            p *= rescaling(squares);                                                     \
            if (dot(p, p) == REAL_INFINITY) p = infinite_direction(p);                   \
            squares = at_least(dot(p, p), REAL_MIN);                                     \
        }                                                                                \
        return p * rsqrt(squares);                                                       \
    }

// Infinite components count as 1, and the others as 0.
#define INFINITE_DIRECTION(V)                                                            \
    HELPER V infinite_direction(V p) {                                                   \
        V magnitude = __builtin_elementwise_abs(p) == REAL_INFINITY ? (V)1 : (V)0;       \
        return __builtin_elementwise_copysign(magnitude, p);                             \
    }

#define FOR_GEOMETRIC_VECTORS(M) M(real2) M(real3) M(real4)
FOR_GEOMETRIC_VECTORS(INFINITE_DIRECTION)
FOR_GEOMETRIC_VECTORS(LENGTHS)

#if REAL_BITS == 32
#define FAST_LENGTHS(V)                                                  \
    BUILTIN float fast_length(V p) { return sqrt(dot(p, p)); }           \
    BUILTIN float fast_distance(V a, V b) { return fast_length(a - b); } \
    BUILTIN V fast_normalize(V p) { return p * choose(dot(p, p) < FLT_MIN, 1, rsqrt(dot(p, p))); }
FAST_LENGTHS(float)
FOR_GEOMETRIC_VECTORS(FAST_LENGTHS)
#endif
