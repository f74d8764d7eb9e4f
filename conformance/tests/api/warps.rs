//! What a GPU gives the work-items of one group beyond the specification: they can wait for each other, warps run in
//! step, and barriers count arrivals.

use crate::support::*;

const SIZE: usize = 96;

/// Runs `body` in two groups. It has a cleared `state`, and leaves its result in `x`, which starts as the local id `me`.
fn check(body: &str, expected: impl Fn(i32) -> i32) {
    let source = format!(
        "kernel void k(global int *out) {{
            volatile local int state[{SIZE}];
            int me = get_local_id(0), x = me;
            state[me] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            {body}
            out[get_global_id(0)] = x;
        }}"
    );
    let (cl, expected) = (Session::new(), Vec::from_iter((0..SIZE as i32).map(expected)).repeat(2));
    for options in ["-cl-std=CL3.0", "-cl-std=CL3.0 -cl-opt-disable"] {
        let out = cl.buffer(&[-1; 2 * SIZE]);
        cl.launch(&cl.kernel(&source, options), &[2 * SIZE], Some(&[SIZE]), &[&out]);
        assert_eq!(cl.read(&out), expected, "{options}: {body}");
    }
}

/// The limit turns a hang into a failure.
fn in_each_order(body: impl Fn()) {
    in_own_process(&[("SOFTWARP_KERNEL_TIMEOUT", "60")], &body);
    in_own_process(&[("SOFTWARP_KERNEL_TIMEOUT", "60"), ("SOFTWARP_SHUFFLE", "3")], &body);
}

#[test]
fn every_kind_of_lock_lets_each_work_item_in_once() {
    let (enter, leave) = ("state[2] += me; mem_fence(CLK_LOCAL_MEM_FENCE);", "atomic_xchg(state, 0);");
    let locks = [
        format!("while (atomic_cmpxchg(state, 0, 1)) {{}} {enter} {leave}"),
        format!("for (bool done = false; !done;) if (!atomic_xchg(state, 1)) {{ {enter} {leave} done = true; }}"),
        format!("for (int tries = 0; atomic_or(state, 1) && tries < 1 << 30; tries++) {{}} {enter} {leave}"),
        format!("while (state[1] != {SIZE} - 1 - me) {{}} {enter} atomic_inc(state + 1);"),
    ];
    in_each_order(|| {
        for lock in &locks {
            check(&format!("{lock} barrier(CLK_LOCAL_MEM_FENCE); x += state[2];"), |me| me + 95 * 96 / 2);
        }
    });
}

#[test]
fn what_was_uniform_in_a_wait_stays_with_each_work_item() {
    let chain = "while (state[0] != me) {} int seen = state[1]; state[1] = seen + 3; state[0] = me + 1;
                 barrier(CLK_LOCAL_MEM_FENCE); x = seen;";
    in_each_order(|| check(chain, |me| 3 * me));
}

#[test]
fn a_sub_group_is_whole_again_behind_a_lock() {
    let sum = "while (atomic_cmpxchg(state, 0, 1)) {} state[1]++; atomic_xchg(state, 0); x = sub_group_reduce_add(me);";
    let shuffle = "while (state[1] != me) {} state[1]++; x = sub_group_shuffle(me + 1, 3);";
    in_each_order(|| {
        check(sum, |me| me / 32 * 32 * 32 + 31 * 32 / 2);
        check(shuffle, |me| me / 32 * 32 + 4);
    });
}

#[test]
fn a_warp_stays_in_step_through_an_uneven_loop_on_volatile_memory() {
    let exchange = "state[me] = me % 32 * 9; int steps = 0; while (state[me]) state[me]--, steps++;
                    state[me] = steps; x = state[me ^ 31];";
    in_each_order(|| check(exchange, |me| (me ^ 31) % 32 * 9));
}

#[test]
fn a_barrier_counts_arrivals_from_any_site_and_round() {
    let sites = "if (me % 3) { state[me] = 1; barrier(CLK_LOCAL_MEM_FENCE); x = state[95 - me]; }
                 else { state[me] = 2; barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE); x = -state[95 - me]; }";
    let rounds = "for (int k = 0; k < me % 4; k++) barrier(CLK_LOCAL_MEM_FENCE);
                  for (int k = 0; k < get_num_groups(0) + 3; k++) { barrier(CLK_GLOBAL_MEM_FENCE); x = 2 * x + k; }";
    in_each_order(|| {
        check(sites, |me| (if (95 - me) % 3 > 0 { 1 } else { 2 }) * (if me % 3 > 0 { 1 } else { -1 }));
        check(rounds, |me| (0..5).fold(me, |x, k| 2 * x + k));
    });
}

#[test]
fn a_sub_group_is_whole_again_behind_different_barriers() {
    let body = "if (me % 3) { barrier(CLK_LOCAL_MEM_FENCE); x = 1; } else { barrier(CLK_GLOBAL_MEM_FENCE); x = 100; }
                x = sub_group_reduce_add(x);";
    in_each_order(|| check(body, |me| (me & !31..=me | 31).map(|other| if other % 3 > 0 { 1 } else { 100 }).sum()));
}

#[test]
fn a_warp_is_in_step_behind_a_lock_on_other_memory() {
    let body = "volatile local int lock; lock = 0; barrier(CLK_LOCAL_MEM_FENCE);
                while (atomic_cmpxchg(&lock, 0, 1)) {} atomic_xchg(&lock, 0);
                state[me] = me + 1; x = state[me ^ 31];";
    in_each_order(|| check(body, |me| (me ^ 31) + 1));
}

#[test]
fn a_long_loop_with_a_nested_break_is_no_wait() {
    let body =
        "for (int k = 0; k < 200 * (me % 32); k++) { if (k > get_num_groups(0) * 9000 && k % me) break; state[me]++; }
                x = state[me ^ 31];";
    in_each_order(|| check(body, |me| (me ^ 31) % 32 * 200));
}
