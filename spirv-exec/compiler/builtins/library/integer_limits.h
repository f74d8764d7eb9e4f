// The range of an integer type.
#pragma once

#define IS_SIGNED(T) ((T)-1 < 0)
#define GREATEST(T) ((T)((UNSIGNED(T))-1 >> IS_SIGNED(T)))
#define LEAST(T) ((T)~GREATEST(T))
