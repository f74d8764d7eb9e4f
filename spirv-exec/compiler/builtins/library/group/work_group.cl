// Work-group collectives. Each sub-group leaves its total in the scratch memory, and then reads those it needs.
#include "group.h"

FOR_OPERATIONS(LANE_OPERATIONS)

HELPER void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }

// `across` takes the total from the lane for which `speaks` holds, and combines those of the first `count` sub-groups.
// Its second barrier keeps the next collective from overwriting them too early.
#define ARITHMETIC(T, name, primitive, identity)                                                      \
    HELPER T across_##name(T total, bool speaks, uint count) {                                        \
        local T *totals = __softwarp_group_scratch();                                                 \
        if (speaks) totals[get_sub_group_id()] = total;                                               \
        meet();                                                                                       \
        T result = identity;                                                                          \
        _Pragma("nounroll") for (uint index = 0; index < count; index++)                              \
            result = combine_##name(result, totals[index]);                                           \
        meet();                                                                                       \
        return result;                                                                                \
    }                                                                                                 \
    HELPER T before_##name(T scanned) {                                                               \
        return across_##name(scanned, own_lane() == get_sub_group_size() - 1, get_sub_group_id());    \
    }                                                                                                 \
    COLLECTIVE T work_group_reduce_##name(T x) {                                                      \
        return across_##name(reduce_##name(x), own_lane() == 0, get_num_sub_groups());                \
    }                                                                                                 \
    COLLECTIVE T work_group_scan_inclusive_##name(T x) {                                              \
        T scanned = scan_##name(x);                                                                   \
        return combine_##name(before_##name(scanned), scanned);                                       \
    }                                                                                                 \
    COLLECTIVE T work_group_scan_exclusive_##name(T x) {                                              \
        T scanned = scan_##name(x), previous = from_lane(scanned, own_lane() - 1);                    \
        return combine_##name(before_##name(scanned), (T)(own_lane() == 0 ? (T)identity : previous)); \
    }
FOR_OPERATIONS(ARITHMETIC)

FOR_LOGICAL(LOGICAL, work_group_reduce)
FOR_LOGICAL(LOGICAL, work_group_scan_inclusive)
FOR_LOGICAL(LOGICAL, work_group_scan_exclusive)

COLLECTIVE int work_group_all(int condition) { return work_group_reduce_logical_and(condition); }
COLLECTIVE int work_group_any(int condition) { return work_group_reduce_logical_or(condition); }

#define BROADCASTS(T)                                                                                 \
    HELPER T broadcast(T value, bool speaks) {                                                        \
        local T *shared = __softwarp_group_scratch();                                                 \
        if (speaks) *shared = value;                                                                  \
        meet();                                                                                       \
        value = *shared;                                                                              \
        meet();                                                                                       \
        return value;                                                                                 \
    }                                                                                                 \
    COLLECTIVE T work_group_broadcast(T value, size_t x) { return broadcast(value, get_local_linear_id() == x); } \
    COLLECTIVE T work_group_broadcast(T value, size_t x, size_t y) {                                  \
        return work_group_broadcast(value, y * get_local_size(0) + x);                                \
    }                                                                                                 \
    COLLECTIVE T work_group_broadcast(T value, size_t x, size_t y, size_t z) {                        \
        return work_group_broadcast(value, x, z * get_local_size(1) + y);                             \
    }
FOR_SCALARS(BROADCASTS)
