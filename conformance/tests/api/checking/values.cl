typedef struct { char tag; int number; } Padded;

CASE(reaches_global_memory) {
    int result;
    if (w[ID] != 3) result = 1;
    v[ID] = 2 * result; // <- uninitialized
}

CASE(set_on_every_path_that_uses_it) {
    int result;
    if (w[ID] > 3) result = 1;
    if (w[ID] > 5) v[ID] = result;
}

CASE(decides_a_branch) {
    int limit;
    if (w[ID] % 2) limit = 4;
    if (ID < limit) // <- uninitialized
        v[ID] = 1;
}

CASE(decides_an_address) {
    int index;
    if (w[ID] % 2) index = 4;
    v[ID] = w[index & 63]; // <- uninitialized
}

CASE(set_components) {
    int4 some;
    some.xy = (int2)(ID, 1);
    int4 twice = some + some;
    v[ID] = twice.x + twice.y;
}

CASE(unset_component) {
    int4 some;
    some.xyz = (int3)(ID, 1, 2);
    v[ID] = (some + some).w; // <- uninitialized
}

CASE(padding_is_copied) {
    Padded one;
    one.tag = 1, one.number = ID;
    Padded copy = one;
    if (ID < 64) ((global Padded *)v)[ID] = copy;
}

CASE(hole_in_a_private_array) {
    int table[40];
    for (int i = 0; i < 39 + w[0]; i++) table[i] = i;
    v[ID] = table[w[ID] % 40]; // <- uninitialized
}

CASE(hole_in_local_memory) {
    if (LOCAL_ID != 9) lent[LOCAL_ID] = ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    v[ID] = lent[63 - LOCAL_ID]; // <- uninitialized
}

CASE(left_by_another_group) {
    local int shared;
    if (ID == 0) shared = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    v[ID] = shared; // <- uninitialized
}

CASE(unset_values_that_go_nowhere) {
    if (LOCAL_ID < 32) lent[LOCAL_ID] = ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = lent[LOCAL_ID] + 1;
    if (LOCAL_ID < 32) v[ID] = sum;
}

CASE(division) {
    v[ID] = 100 / (w[ID] - 77); // <- division-by-zero
}

CASE(remainder_of_a_vector) {
    v[ID] = ((uint2)(ID) % (uint2)(3, w[ID])).x; // <- division-by-zero
}

CASE(guarded_division) {
    v[ID] = w[ID] ? 100 / w[ID] : (int)(1.0f / w[ID] > 0);
}
