// The extended bit operations.
#include "builtins.h"

// Shifts take their count modulo the width, so an empty field is a case of its own.
#define BIT_FIELDS(T)                                                                            \
    BUILTIN T bit_reverse(T x) { return __builtin_elementwise_bitreverse(x); }                   \
    BUILTIN T bitfield_insert(T base, T field, uint offset, uint count) {                        \
        UNSIGNED(T) mask = count == 0 ? 0 : (UNSIGNED(T))-1 >> (BITS(T) - count) << offset;      \
        return (base & ~mask) | ((UNSIGNED(T))field << offset & mask);                           \
    }                                                                                            \
    EXTRACT(T, SIGNED(T), signed)                                                                \
    EXTRACT(T, UNSIGNED(T), unsigned)

#define EXTRACT(T, Result, kind)                                                                 \
    BUILTIN Result bitfield_extract_##kind(T base, uint offset, uint count) {                    \
        Result at_top = (UNSIGNED(T))base << (BITS(T) - offset - count);                         \
        return count == 0 ? 0 : at_top >> (BITS(T) - count);                                     \
    }

FOR_INTEGERS(BIT_FIELDS)
