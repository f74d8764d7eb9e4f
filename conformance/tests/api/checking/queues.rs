//! Races between launches.

use super::{checked, summary};
use crate::support::*;

const SOURCE: &str = "kernel void fill(global int *v, int from) { v[from + get_global_id(0)] = 1; }
kernel void copy(global int *v, global int *w) { w[get_global_id(0)] = v[get_global_id(0)]; }
kernel void shift(global int *v, global int *w) {
    w[get_global_id(0)] = 1 +
        v[get_global_id(0) + 1];
}";

fn launch_two(how: &str) {
    let properties = if how.starts_with("out of order") { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 };
    let first = Session::with_queue(properties);
    let (other, program) = (first.sibling(0), built(first.source(SOURCE), ""));
    let second = if how.starts_with("two queues") { &other } else { &first };
    let (fill, copy) = (kernel_of(&program, "fill"), kernel_of(&program, "copy"));
    let (v, w) = (first.buffer(&[0; 128]), first.buffer(&[0; 128]));
    set_arguments(&fill, &[&v, &if how.ends_with("apart") { 64 } else { 32 }]);
    set_arguments(&copy, &[&v, &w]);
    let filled = first.enqueue(&fill, &[64], None, &[]).unwrap();
    if how.ends_with("host waits") {
        wait_for(&filled);
    } else if how.ends_with("barrier") {
        check!(clEnqueueBarrierWithWaitList(first.queue.handle, 0, null(), null_mut()));
    }
    first.flush();
    second.enqueue(&copy, &[64], None, &Vec::from_iter(how.ends_with("event").then_some(filled.handle))).unwrap();
    second.finish();
    first.finish();
}

#[test]
fn launches_race_unless_something_orders_them() {
    let racing = ["two queues", "out of order"];
    let ordered =
        ["one queue", "two queues, event", "two queues, host waits", "two queues, apart", "out of order, barrier"];
    for how in racing.into_iter().chain(ordered) {
        let (report, _) = checked(&[("HOW", how)], || launch_two(&std::env::var("HOW").unwrap()));
        let expected = Vec::from_iter(racing.contains(&how).then_some("data-race fill 1 2"));
        assert_eq!(summary(&report, &["kind", "kernel", "line", "other_line"]), expected, "{how}");
    }
}

#[test]
fn one_buffer_passed_twice_makes_one_race_whatever_the_schedule() {
    for variables in [&[][..], &[("SOFTWARP_WIDTH", "1")], &[("SOFTWARP_SHUFFLE", "3")]] {
        let (report, _) = checked(variables, || {
            let cl = Session::new();
            let (kernel, v) = (kernel_of(&built(cl.source(SOURCE), ""), "shift"), cl.buffer(&[0; 4097]));
            cl.launch(&kernel, &[4096], Some(&[64]), &[&v, &cl.buffer(&[0; 4096])]);
            cl.launch(&kernel, &[4096], Some(&[64]), &[&v, &v]);
        });
        assert_eq!(summary(&report, &["kind", "line", "other_line", "object"]), ["data-race 4 5 w"]);
    }
}

#[test]
fn writes_of_one_value_count_when_asked_for() {
    for (asked, expected) in [("off", 0), ("on", 1)] {
        let source = "kernel void k(global int *v) { v[0] = 1; }";
        let (report, _) = checked(&[("SOFTWARP_SAME_VALUE_WRITES", asked)], || drop(run(source, &[0; 64])));
        assert_eq!(summary(&report, &["kind"]), ["data-race"].repeat(expected));
    }
}
