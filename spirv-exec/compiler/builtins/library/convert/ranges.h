// The range of each integer type, as constants.
#pragma once
#include "builtins.h"

#define IS_SIGNED(T) ((T)-1 < 0)
#define VALUE_BITS(T) (BITS(T) - IS_SIGNED(T))
#define GREATEST(T) ((T)(ULONG_MAX >> (64 - VALUE_BITS(T))))
#define LEAST(T) ((T)~GREATEST(T))

// A macro cannot expand inside itself, so a table of pairs needs a second list of the types.
#define FROM_INTEGERS(M, ...)                                                                   \
    M(char, __VA_ARGS__) M(short, __VA_ARGS__) M(int, __VA_ARGS__) M(long, __VA_ARGS__)         \
    M(uchar, __VA_ARGS__) M(ushort, __VA_ARGS__) M(uint, __VA_ARGS__) M(ulong, __VA_ARGS__)
