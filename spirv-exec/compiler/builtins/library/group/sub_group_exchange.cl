// Sub-group broadcasts, shuffles, rotations and votes. The `non_uniform` names resolve to these.
#include "group.h"

COLLECTIVE int sub_group_any(int condition) { return __softwarp_ballot(condition != 0) != 0; }
COLLECTIVE int sub_group_all(int condition) { return __softwarp_ballot(condition == 0) == 0; }
COLLECTIVE int sub_group_elect(void) { return own_lane() == lowest_lane(active_lanes()); }

#define EXCHANGES(T)                                                                                       \
    COLLECTIVE T sub_group_broadcast(T x, uint lane) { return from_lane(x, lane); }                        \
    COLLECTIVE T sub_group_broadcast_first(T x) { return from_lane(x, lowest_lane(active_lanes())); }      \
    COLLECTIVE T sub_group_shuffle(T x, uint lane) { return from_lane(x, lane); }                          \
    COLLECTIVE T sub_group_shuffle_xor(T x, uint mask) { return from_lane(x, own_lane() ^ mask); }         \
    COLLECTIVE T sub_group_shuffle_up(T x, uint delta) { return from_lane(x, own_lane() - delta); }        \
    COLLECTIVE T sub_group_shuffle_down(T x, uint delta) { return from_lane(x, own_lane() + delta); }      \
    COLLECTIVE T sub_group_rotate(T x, int delta) { return from_lane(x, own_lane() + delta); }             \
    COLLECTIVE T sub_group_clustered_rotate(T x, int delta, uint size) {                                   \
        return from_lane(x, (own_lane() & -size) | ((own_lane() + delta) & (size - 1)));                   \
    }                                                                                                      \
    COLLECTIVE int sub_group_all_equal(T x) { return sub_group_all(x == sub_group_broadcast_first(x)); }
FOR_SCALARS(EXCHANGES)
