// C11 atomics on 32-bit integers, and flags.
#include "c11.h"

INTEGER_ATOMICS(int)
INTEGER_ATOMICS(uint)

FORMS(bool, flag_test_and_set, (int *flag), (flag), return ordered_exchange(flag, 1, order);)
FORMS(void, flag_clear, (int *flag), (flag), ordered_store(flag, 0, order);)
