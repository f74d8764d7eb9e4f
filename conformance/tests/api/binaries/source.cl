constant int steps[3] = {10, 20, 30};
kernel __attribute__((reqd_work_group_size(3, 1, 1))) void k(global int *v) {
    local int tile[3];
    int me = get_global_id(0);
    tile[me] = v[me];
    barrier(CLK_LOCAL_MEM_FENCE);
    v[me] = mad24(tile[2 - me], 100, steps[me]);
}
