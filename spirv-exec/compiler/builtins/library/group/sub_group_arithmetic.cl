// Sub-group reductions and scans, over the active lanes. The `non_uniform` names resolve to these.
#include "group.h"

FOR_OPERATIONS(LANE_OPERATIONS)

#define ARITHMETIC(T, name, primitive, identity)                                  \
    COLLECTIVE T sub_group_reduce_##name(T x) { return reduce_##name(x); }        \
    COLLECTIVE T sub_group_scan_inclusive_##name(T x) { return scan_##name(x); }  \
    COLLECTIVE T sub_group_scan_exclusive_##name(T x) {                           \
        ulong earlier = active_lanes() & lower_lanes();                           \
        T previous = from_lane(scan_##name(x), highest_lane(earlier));            \
        return earlier ? previous : (T)identity;                                  \
    }
FOR_OPERATIONS(ARITHMETIC)

FOR_LOGICAL(LOGICAL, sub_group_reduce)
FOR_LOGICAL(LOGICAL, sub_group_scan_inclusive)
FOR_LOGICAL(LOGICAL, sub_group_scan_exclusive)
