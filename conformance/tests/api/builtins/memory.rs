use super::check;
use crate::support::*;

#[test]
fn vector_loads_and_stores_need_only_the_element_s_alignment() {
    let source = "kernel void k(global short *v) {
        size_t i = get_global_id(0);
        if (i < 33) vstore3(vload3(i, v + 1).zyx, i, v + 1);
    }";
    let mut expected: Vec<i16> = (0..101).collect();
    let found = run(source, &expected);
    expected[1..100].chunks_mut(3).for_each(<[i16]>::reverse);
    assert_eq!(found, expected);
}

#[test]
fn aligned_triples_of_halves_take_the_room_of_four() {
    check(
        "ushort8 room[2] = {0, 0}; half *p = (half *)room; vstorea_half3_rte((float3)(i, 2, 3), 1, p);",
        8,
        8,
        &[("vload_half(4, p)", &|i| i), ("vload_half3(2, p).x", &|_| 3), ("vloada_half3(1, p).y", &|_| 2)],
    );
}

#[test]
fn asynchronous_copies_gather_and_scatter() {
    let source = "kernel void k(global int *in, global int *out) {
        local int3 tile[10];
        event_t event = async_work_group_strided_copy(tile, (global int3 *)in, 10, 2, 0);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy((global int3 *)out, tile, 10, 3, 0);
        event = async_work_group_copy(out + 120, (local int *)tile, 3, event);
        wait_group_events(1, &event);
    }";
    let cl = Session::new();
    let (input, out) = (cl.buffer(&Vec::from_iter(0..80)), cl.buffer(&[-1; 124]));
    cl.launch(&cl.kernel(source, ""), &[7], Some(&[7]), &[&input, &out]);
    let found: Vec<i32> = cl.read(&out);
    for (element, found) in (0..).zip(found[..120].chunks(12)) {
        assert_eq!(found[..3], [0, 1, 2].map(|part| element * 8 + part));
        assert_eq!(found[4..], [-1; 8]);
    }
    assert_eq!(found[120..], [0, 1, 2, -1]);
}

#[test]
fn generic_pointers_know_their_space() {
    check(
        "local long shared; long own; long *p = i % 3 == 0 ? (long *)out : i % 3 == 1 ? (long *)&shared : &own;",
        12,
        12,
        &[
            ("to_global(p) != NULL", &|i| (i % 3 == 0).into()),
            ("to_local(p) == &shared", &|i| (i % 3 == 1).into()),
            ("to_private(p) == &own", &|i| (i % 3 == 2).into()),
            ("get_fence(p) == CLK_LOCAL_MEM_FENCE", &|i| (i % 3 == 1).into()),
        ],
    );
}
