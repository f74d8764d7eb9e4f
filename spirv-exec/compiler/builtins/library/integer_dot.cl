// Dot products of four bytes.
#include "builtins.h"

#define DOT(T, A, B, signs)                                                                              \
    BUILTIN T dot(A a, B b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }                    \
    BUILTIN T dot_acc_sat(A a, B b, T sum) { return __builtin_elementwise_add_sat(dot(a, b), sum); }     \
    BUILTIN T dot_4x8packed_##signs##_##T(uint a, uint b) { return dot(AS(A, a), AS(B, b)); }            \
    BUILTIN T dot_acc_sat_4x8packed_##signs##_##T(uint a, uint b, T sum) { return dot_acc_sat(AS(A, a), AS(B, b), sum); }
DOT(uint, uchar4, uchar4, uu)
DOT(int, char4, char4, ss)
DOT(int, uchar4, char4, us)
DOT(int, char4, uchar4, su)
