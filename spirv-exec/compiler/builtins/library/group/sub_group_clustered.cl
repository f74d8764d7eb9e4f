// Reductions over the active lanes of each cluster of a sub-group.
#include "group.h"

FOR_OPERATIONS(LANE_OPERATIONS)

// Inactive lanes cannot relay values, so there is no butterfly: a small cluster visits each of its members,
// and large ones take turns at a reduction of the whole sub-group.
#define CLUSTERED(T, name, primitive, identity)                                                   \
    COLLECTIVE T sub_group_clustered_reduce_##name(T x, uint size) {                              \
        uint lanes = __softwarp_max_sub_group_size(), own_first = own_lane() & -size;             \
        ulong members = active_lanes() >> own_first;                                              \
        T total = identity;                                                                       \
        if (size <= 4) {                                                                          \
            for (uint member = 0; member < size; member++) {                                      \
                T other = from_lane(x, own_first + member);                                       \
                total = members >> member & 1 ? combine_##name(total, other) : total;             \
            }                                                                                     \
            return total;                                                                         \
        }                                                                                         \
        for (uint first = 0; first < lanes; first += size) {                                      \
            T reduced = reduce_##name((T)(first == own_first ? x : (T)identity));                 \
            total = first == own_first ? reduced : total;                                         \
        }                                                                                         \
        return total;                                                                             \
    }
FOR_OPERATIONS(CLUSTERED)

#define CLUSTERED_LOGICAL(prefix, name) \
    COLLECTIVE int prefix##_logical_##name(int x, uint size) { return prefix##_##name((int)(x != 0), size); }
FOR_LOGICAL(CLUSTERED_LOGICAL, sub_group_clustered_reduce)
