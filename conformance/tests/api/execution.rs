//! Kinds of kernel that platforms on processors are known to get wrong: barriers under control flow, the layout of
//! structs, and lanes that are switched off.

use crate::support::*;

/// Runs `k(global int *v, local int *tile)` over 60 numbers in groups of 20, with and without optimisation.
fn check_groups(body: &str, expected: impl Fn(&[i32], usize) -> i32) {
    let cl = Session::new();
    let source = format!(
        "void exchange(local int *tile, int x) {{
            barrier(CLK_LOCAL_MEM_FENCE);
            tile[get_local_id(0)] = x;
            barrier(CLK_LOCAL_MEM_FENCE);
        }}
        kernel void k(global int *v, local int *tile) {{
            int me = get_local_id(0), x = v[get_global_id(0)];
            {body}
            v[get_global_id(0)] = x;
        }}"
    );
    let input = Vec::from_iter((0..60).map(|index| index * 7 % 11));
    let expected = Vec::from_iter((0..60).map(|index| expected(&input[index / 20 * 20..][..20], index % 20)));
    for options in ["", "-cl-opt-disable"] {
        let data = cl.buffer(&input);
        cl.launch(&cl.kernel(&source, options), &[60], Some(&[20]), &[&data, &Local(80)]);
        assert_eq!(cl.read(&data), expected, "{options}");
    }
}

#[test]
fn a_barrier_in_a_loop_whose_length_depends_on_the_group() {
    let body = "exchange(tile, x);
        for (int turns = tile[0]; turns > 0; turns--) { x = tile[(me + 1) % 20]; exchange(tile, x); }";
    check_groups(body, |group, me| group[(me + group[0] as usize) % 20]);
}

#[test]
fn a_barrier_only_in_the_rounds_that_all_work_items_reach() {
    let body = "for (int round = 0; round < 2 + me % 4; round++) {
            if (round < 2) { exchange(tile, x); x = tile[19 - me] + 1; } else x *= 2;
        }";
    check_groups(body, |group, me| (group[me] + 2) << (me % 4));
}

#[test]
fn paths_that_never_end_or_are_never_taken_do_not_count_as_exits() {
    let body = "if (x < 0) __builtin_unreachable();
        if (x > 99) for (;;) tile[0] = x;
        exchange(tile, x);
        if (tile[0] == 0) return;
        exchange(tile, x + 1);
        x = tile[me ^ 1];";
    check_groups(body, |group, me| if group[0] == 0 { group[me] } else { group[me ^ 1] + 1 });
}

#[test]
fn idle_lanes_neither_divide_nor_touch_memory() {
    let body = "if (x != 0) x = 840 / x;
        global int *far = v + (me < 3 ? 0 : 1L << 40);
        if (me < 3) x += far[get_global_id(0)];";
    check_groups(body, |group, me| 840i32.checked_div(group[me]).unwrap_or(0) + if me < 3 { group[me] } else { 0 });
}

#[test]
fn structs_by_value_keep_their_layout_and_are_private() {
    let source = "typedef struct { char tag; int3 triple; short last; } Record;
        kernel void k(global int *v, char before, Record record, long after) {
            record.last += get_global_id(0);
            v[get_global_id(0)] = before + record.tag + record.triple.z + record.last + after;
        }";
    let (cl, mut record) = (Session::new(), [0i32; 12]);
    (record[0], record[6], record[8]) = (20, 300, 4000);
    let data = cl.buffer(&[0; 5]);
    cl.launch(&cl.kernel(source, ""), &[5], None, &[&data, &1i8, &Bytes(&record), &50_000i64]);
    assert_eq!(cl.read(&data), Vec::from_iter(54_321..54_326));
}

#[test]
fn lanes_that_compete_in_a_retry_loop_all_get_their_turn() {
    let body = "exchange(tile, 0);
        for (int seen = 0, old; (old = atomic_cmpxchg(tile, seen, seen + x)) != seen;) seen = old;
        barrier(CLK_LOCAL_MEM_FENCE);
        x = tile[0];";
    check_groups(body, |group, _| group.iter().sum());
}

#[test]
fn a_narrow_index_that_wraps_is_not_one_run_of_memory() {
    let source = "kernel void k(global int *v) {
        if (get_global_id(0) < 40) v[256 + get_global_id(0)] = v[(uchar)(get_global_id(0) + 251)];
    }";
    assert_eq!(run(source, &Vec::from_iter(0..296))[256..], Vec::from_iter((251..256).chain(0..35)));
}

#[test]
fn nothing_is_touched_past_the_end_of_the_applications_memory() {
    const GUARD: usize = 1 << 16;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    let pages = unsafe { libc::mmap(null_mut(), 2 * GUARD, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    check!(libc::mprotect(pages.wrapping_add(GUARD), GUARD, libc::PROT_NONE));
    let (cl, size) = (Session::new(), size_of::<[i32; 3 * 13]>());
    let host = pages.wrapping_add(GUARD - size);
    let memory = create!(clCreateBuffer(cl.context.handle, CL_MEM_USE_HOST_PTR, size, host)).unwrap();
    let source = "kernel void k(global int *v) { size_t i = get_global_id(0); vstore3(vload3(i, v) + 4, i, v); }";
    cl.launch(&cl.kernel(source, ""), &[13], None, &[&Owned::new(memory, clReleaseMemObject)]);
    assert_eq!(unsafe { host.cast::<[i32; 3 * 13]>().read() }, [4; 3 * 13]);
}

#[test]
fn work_items_take_turns_at_a_spin_lock() {
    let cl = Session::new();
    for is_held in ["atomic_cmpxchg(v, 0, 1) != 0", "atomic_xchg(v, 1)", "atomic_or(v, 1) & 1"] {
        let source =
            format!("kernel void k(volatile global int *v) {{ while ({is_held}) {{}} v[1] += 2; atomic_xchg(v, 0); }}");
        let data = cl.buffer(&[0, 0]);
        cl.launch(&cl.kernel(&source, ""), &[4096], Some(&[64]), &[&data]);
        assert_eq!(cl.read(&data), [0, 8192], "{is_held}");
    }
}

#[test]
fn truths_cross_calls_at_every_width() {
    let source = "__attribute__((noinline, cold)) bool halve(global int *v, bool wanted) {
            if (wanted) *v /= 2;
            return *v > 4;
        }
        kernel void k(global int *v) {
            v += get_global_id(0);
            for (bool again = true; again;) again = halve(v, *v % 2 == 0) && *v % 2 == 0;
        }";
    let halved = |mut value: i32| {
        while value % 2 == 0 {
            value /= 2;
            if value <= 4 {
                break;
            }
        }
        value
    };
    for items in [1, 2, 4, 8, 16, 64] {
        let input = Vec::from_iter((0..items).map(|index| 48 + index));
        assert_eq!(run(source, &input), Vec::from_iter(input.iter().map(|&value| halved(value))));
    }
}

#[test]
fn a_kernel_of_a_thousand_blocks_keeps_each_lanes_values() {
    const STEPS: u32 = 150;
    let step = |n| {
        format!("if (x % 7 == {n} % 5) for (uint k = 0; k < y % 3; k++) x = x * x + k; else y += x; x = x * y + {n};")
    };
    let steps: String = (0..STEPS).map(step).collect();
    let source = format!(
        "kernel void k(global uint *v) {{ uint x = v[get_global_id(0)], y = 1; {steps} v[get_global_id(0)] = x ^ y; }}"
    );
    let expected = |mut x: u32| {
        let mut y = 1u32;
        for n in 0..STEPS {
            match x % 7 == n % 5 {
                true => x = (0..y % 3).fold(x, |x, k| x.wrapping_mul(x).wrapping_add(k)),
                false => y = y.wrapping_add(x),
            }
            x = x.wrapping_mul(y).wrapping_add(n);
        }
        x ^ y
    };
    assert_eq!(run(&source, &Vec::from_iter(0..200u32)), Vec::from_iter((0..200).map(expected)));
}
