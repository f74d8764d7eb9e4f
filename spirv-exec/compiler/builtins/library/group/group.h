// What sub-group and work-group functions share: lane masks, and the table of operations that combine values.
#include "builtins.h"
#include "integer_limits.h"

CONVERGENT ulong __softwarp_ballot(int condition);
PURE local void *__softwarp_group_scratch(void);

// A primitive's name and operand type for one of OpenCL's types.
#define PRIMITIVE(name, T) JOIN(JOIN(__softwarp_, name), JOIN(SUFFIX_, T))
#define SUFFIX_char _i8
#define SUFFIX_uchar _i8
#define SUFFIX_short _i16
#define SUFFIX_ushort _i16
#define SUFFIX_int _i32
#define SUFFIX_uint _i32
#define SUFFIX_long _i64
#define SUFFIX_ulong _i64
#define SUFFIX_half _f16
#define SUFFIX_float _f32
#define SUFFIX_double _f64
#define OPERAND(T) __typeof__(_Generic((T)0, half: (T)0, float: (T)0, double: (T)0, default: (UNSIGNED(T))0))

#define SHUFFLE(T)                                                 \
    CONVERGENT OPERAND(T) PRIMITIVE(shuffle, T)(OPERAND(T), uint); \
    HELPER T from_lane(T value, uint lane) { return PRIMITIVE(shuffle, T)(value, lane); }
FOR_SCALARS(SHUFFLE)

HELPER uint own_lane(void) { return get_sub_group_local_id(); }
HELPER ulong active_lanes(void) { return __softwarp_ballot(1); }
HELPER ulong own_bit(void) { return 1UL << own_lane(); }
HELPER ulong lower_lanes(void) { return own_bit() - 1; }
HELPER uint lowest_lane(ulong lanes) { return __builtin_ctzg(lanes, 64); }
HELPER uint highest_lane(ulong lanes) { return 63 - __builtin_clzg(lanes, 64); }

#define COMBINE_add(a, b) ((a) + (b))
#define COMBINE_mul(a, b) ((a) * (b))
#define COMBINE_and(a, b) ((a) & (b))
#define COMBINE_or(a, b) ((a) | (b))
#define COMBINE_xor(a, b) ((a) ^ (b))
#define COMBINE_min(a, b) __builtin_elementwise_min(a, b)
#define COMBINE_max(a, b) __builtin_elementwise_max(a, b)

// Each calls M(type, the operation in OpenCL's names, the same in the primitives' names, its identity).
#define INTEGER_OPERATIONS(T, M, sign)                                                                  \
    M(T, add, add, 0) M(T, mul, mul, 1) M(T, and, and, -1) M(T, or, or, 0) M(T, xor, xor, 0)            \
    M(T, min, sign##_min, GREATEST(T)) M(T, max, sign##_max, LEAST(T))
#define REAL_OPERATIONS(T, M) \
    M(T, add, f_add, 0) M(T, mul, f_mul, 1) M(T, min, f_min, INFINITY) M(T, max, f_max, -INFINITY)
#define FOR_OPERATIONS(M) \
    FOR_SIGNED(INTEGER_OPERATIONS, M, s) FOR_UNSIGNED(INTEGER_OPERATIONS, M, u) FOR_REALS(REAL_OPERATIONS, M)

// Over the active lanes of the sub-group.
#define LANE_OPERATIONS(T, name, primitive, identity)                                                   \
    CONVERGENT OPERAND(T) PRIMITIVE(reduce_##primitive, T)(OPERAND(T));                                 \
    CONVERGENT OPERAND(T) PRIMITIVE(inclusive_scan_##primitive, T)(OPERAND(T));                         \
    HELPER T combine_##name(T a, T b) { return COMBINE_##name(a, b); }                                  \
    HELPER T reduce_##name(T x) { return PRIMITIVE(reduce_##primitive, T)(x); }                         \
    HELPER T scan_##name(T x) { return PRIMITIVE(inclusive_scan_##primitive, T)(x); }

// The logical operations are the bitwise ones, on 0 and 1.
#define LOGICAL(prefix, name) \
    COLLECTIVE int prefix##_logical_##name(int x) { return prefix##_##name((int)(x != 0)) & 1; }
#define FOR_LOGICAL(M, prefix) M(prefix, and) M(prefix, or) M(prefix, xor)
