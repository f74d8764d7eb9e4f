// The atomics of OpenCL 1.x, which order nothing. The `atom_` names resolve to these.
#include "builtins.h"

#define UPDATE(T, name) \
    BUILTIN T atomic_##name(T *object, T value) { return __atomic_fetch_##name(object, value, __ATOMIC_RELAXED); }

#define ATOMICS(T)                                                                                         \
    UPDATE(T, add) UPDATE(T, sub) UPDATE(T, min) UPDATE(T, max) UPDATE(T, and) UPDATE(T, or) UPDATE(T, xor) \
    BUILTIN T atomic_inc(T *object) { return __atomic_fetch_add(object, 1, __ATOMIC_RELAXED); }            \
    BUILTIN T atomic_dec(T *object) { return __atomic_fetch_sub(object, 1, __ATOMIC_RELAXED); }            \
    BUILTIN T atomic_xchg(T *object, T value) { return __atomic_exchange_n(object, value, __ATOMIC_RELAXED); } \
    BUILTIN T atomic_cmpxchg(T *object, T expected, T value) {                                             \
        __atomic_compare_exchange_n(object, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);  \
        return expected;                                                                                   \
    }
ATOMICS(int)
ATOMICS(uint)
ATOMICS(long)
ATOMICS(ulong)

BUILTIN float atomic_xchg(float *object, float value) {
    return as_float(__atomic_exchange_n((uint *)object, as_uint(value), __ATOMIC_RELAXED));
}
