// Sub-group ballots. A sub-group has at most 64 lanes, so the upper half of a ballot is zero.
#include "group.h"

HELPER ulong possible_lanes(void) { return ULONG_MAX >> (64 - __softwarp_max_sub_group_size()); }
HELPER uint4 as_ballot(ulong lanes) { return (uint4)((uint)lanes, (uint)(lanes >> 32), 0, 0); }
HELPER ulong as_lanes(uint4 ballot) { return ((ulong)ballot.y << 32 | ballot.x) & possible_lanes(); }

COLLECTIVE uint4 sub_group_ballot(int condition) { return as_ballot(__softwarp_ballot(condition != 0)); }

BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint lane) {
    uint word = lane < 32 ? ballot.x : lane < 64 ? ballot.y : lane < 96 ? ballot.z : ballot.w;
    return word >> lane & 1;
}
BUILTIN int sub_group_inverse_ballot(uint4 ballot) { return (as_lanes(ballot) & own_bit()) != 0; }
BUILTIN uint sub_group_ballot_bit_count(uint4 ballot) { return __builtin_popcountg(as_lanes(ballot)); }
BUILTIN uint sub_group_ballot_exclusive_scan(uint4 ballot) {
    return __builtin_popcountg(as_lanes(ballot) & lower_lanes());
}
BUILTIN uint sub_group_ballot_inclusive_scan(uint4 ballot) {
    return __builtin_popcountg(as_lanes(ballot) & (lower_lanes() | own_bit()));
}
BUILTIN uint sub_group_ballot_find_lsb(uint4 ballot) { return lowest_lane(as_lanes(ballot)); }
BUILTIN uint sub_group_ballot_find_msb(uint4 ballot) { return highest_lane(as_lanes(ballot)); }

#define MASK(relation, lanes) \
    BUILTIN uint4 get_sub_group_##relation##_mask(void) { return as_ballot((lanes) & possible_lanes()); }
MASK(eq, own_bit())
MASK(lt, lower_lanes())
MASK(le, lower_lanes() | own_bit())
MASK(ge, ~lower_lanes())
MASK(gt, ~lower_lanes() & ~own_bit())
