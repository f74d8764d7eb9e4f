// The atomics of OpenCL C 2.0. Memory is coherent, so every scope is the widest. An order is a constant by the time
// that the code is generated, and the choices below fold.
#include "builtins.h"

#define LIST(...) __VA_ARGS__

// The three forms of an operation, given the body of the one that takes an order.
#define FORMS(Result, name, parameters, arguments, ...)                                              \
    HELPER Result ordered_##name(LIST parameters, memory_order order) { __VA_ARGS__ }                \
    BUILTIN Result atomic_##name(LIST parameters) { return ordered_##name(LIST arguments, memory_order_seq_cst); } \
    BUILTIN Result atomic_##name##_explicit(LIST parameters, memory_order order) {                   \
        return ordered_##name(LIST arguments, order);                                                \
    }                                                                                                \
    BUILTIN Result atomic_##name##_explicit(LIST parameters, memory_order order, memory_scope scope) { \
        return ordered_##name(LIST arguments, order);                                                \
    }

// `partial` serves for every order between the weakest and the strongest.
#define IN_ORDER(operation, partial, ...)                                         \
    (order == memory_order_relaxed   ? operation(__VA_ARGS__, __ATOMIC_RELAXED)   \
     : order == memory_order_seq_cst ? operation(__VA_ARGS__, __ATOMIC_SEQ_CST)   \
                                     : operation(__VA_ARGS__, partial))

#define UPDATE(T, name)                                                  \
    FORMS(T, fetch_##name, (T * object, T value), (object, value),       \
          return IN_ORDER(__atomic_fetch_##name, __ATOMIC_ACQ_REL, object, value);)

#define EXCHANGE_IF_EQUAL(object, expected, value, order)                \
    __atomic_compare_exchange_n(object, expected, value, false, order,   \
                                order == __ATOMIC_ACQ_REL ? __ATOMIC_ACQUIRE : order)

// The order on failure is never stronger than the one on success.
#define COMPARE_EXCHANGE(T, name)                                                                          \
    BUILTIN bool name(T *object, T *expected, T value) {                                                   \
        return compare_exchange(object, expected, value, memory_order_seq_cst);                            \
    }                                                                                                      \
    BUILTIN bool name##_explicit(T *object, T *expected, T value, memory_order order, memory_order failure) { \
        return compare_exchange(object, expected, value, order);                                           \
    }                                                                                                      \
    BUILTIN bool name##_explicit(T *object, T *expected, T value, memory_order order, memory_order failure, \
                                 memory_scope scope) {                                                     \
        return compare_exchange(object, expected, value, order);                                           \
    }

// What integers and reals share. All but the arithmetic works on the bits.
#define ATOMICS(T, Bits)                                                                                   \
    BUILTIN void atomic_init(T *object, T value) { *object = value; }                                      \
    FORMS(T, load, (T * object), (object), return AS(T, (Bits)IN_ORDER(__atomic_load_n, __ATOMIC_ACQUIRE, (Bits *)object));) \
    FORMS(void, store, (T * object, T value), (object, value),                                             \
          IN_ORDER(__atomic_store_n, __ATOMIC_RELEASE, (Bits *)object, AS(Bits, value));)                  \
    FORMS(T, exchange, (T * object, T value), (object, value),                                             \
          return AS(T, (Bits)IN_ORDER(__atomic_exchange_n, __ATOMIC_ACQ_REL, (Bits *)object, AS(Bits, value)));) \
    HELPER bool compare_exchange(T *object, T *expected, T value, memory_order order) {                    \
        return IN_ORDER(EXCHANGE_IF_EQUAL, __ATOMIC_ACQ_REL, (Bits *)object, (Bits *)expected, AS(Bits, value)); \
    }                                                                                                      \
    COMPARE_EXCHANGE(T, atomic_compare_exchange_strong)                                                    \
    COMPARE_EXCHANGE(T, atomic_compare_exchange_weak)                                                      \
    UPDATE(T, add) UPDATE(T, sub) UPDATE(T, min) UPDATE(T, max)

#define INTEGER_ATOMICS(T) ATOMICS(T, T) UPDATE(T, and) UPDATE(T, or) UPDATE(T, xor)
