//! Work-groups of 75 have two full sub-groups and one of 11.

use super::check;
use std::ops::Range;

const GROUP: i64 = 75;
const SETUP: &str = "int x = i * 37 % 101 - 50, lane = get_sub_group_local_id();";

fn x(item: i64) -> i64 {
    item * 37 % 101 - 50
}

fn group(item: i64) -> Range<i64> {
    item - item % GROUP..item - item % GROUP + GROUP
}

fn lane(item: i64) -> i64 {
    item % GROUP % 32
}

fn sub_group(item: i64) -> Range<i64> {
    item - lane(item)..group(item).end.min(item - lane(item) + 32)
}

#[test]
fn work_group_collectives() {
    check(
        SETUP,
        150,
        75,
        &[
            ("work_group_reduce_add(x)", &|i| group(i).map(x).sum()),
            ("work_group_reduce_min((double)x)", &|i| group(i).map(x).min().unwrap()),
            ("work_group_scan_inclusive_add((long)x)", &|i| (group(i).start..=i).map(x).sum()),
            ("work_group_scan_exclusive_max(x)", &|i| (group(i).start..i).map(x).fold(i32::MIN.into(), i64::max)),
            ("work_group_broadcast(x, 70)", &|i| x(group(i).start + 70)),
            ("work_group_any(i == 149)", &|i| (i >= GROUP).into()),
            ("work_group_all(i * 2)", &|i| (i >= GROUP).into()),
        ],
    );
}

#[test]
fn sub_group_collectives() {
    check(
        SETUP,
        150,
        75,
        &[
            ("sub_group_reduce_add((float)x)", &|i| sub_group(i).map(x).sum()),
            ("sub_group_scan_exclusive_add((short)x)", &|i| (sub_group(i).start..i).map(x).sum()),
            ("sub_group_broadcast((int2)(0, x), 3).y", &|i| x(sub_group(i).start + 3)),
            ("sub_group_shuffle(x, lane / 2)", &|i| x(sub_group(i).start + lane(i) / 2)),
            ("sub_group_clustered_rotate(x, 1, 2) * (lane < 10)", &|i| {
                if lane(i) < 10 { x(sub_group(i).start + (lane(i) ^ 1)) } else { 0 }
            }),
            // Masks and ballots span the largest sub-group, even in a partial one.
            ("get_sub_group_gt_mask().x", &|i| (lane(i) + 1..32).map(|other| 1 << other).sum()),
            ("sub_group_ballot_find_msb((uint4)(-1))", &|_| 31),
            ("sub_group_ballot_bit_count(sub_group_ballot(x > 0))", &|i| {
                sub_group(i).filter(|other| x(*other) > 0).count() as i64
            }),
        ],
    );
}

#[test]
fn non_uniform_functions_see_only_the_active_lanes() {
    let active = |i: i64| sub_group(i).filter(|other| other % 3 != 0);
    let cluster = |i: i64, size: i64| active(i).filter(move |other| lane(*other) / size == lane(i) / size).map(x);
    let cases: [super::Case; 7] = [
        ("sub_group_elect()", &|i| (active(i).next() == Some(i)).into()),
        ("sub_group_broadcast_first(x)", &|i| x(active(i).next().unwrap())),
        ("sub_group_non_uniform_all_equal(i % 3 != 0)", &|_| 1),
        ("sub_group_non_uniform_reduce_xor(x)", &|i| active(i).map(x).fold(0, |a, b| a ^ b)),
        ("sub_group_non_uniform_scan_exclusive_min((char)x)", &|i| {
            active(i).filter(|other| *other < i).map(x).fold(127, i64::min)
        }),
        ("sub_group_clustered_reduce_add(x, 4)", &|i| cluster(i, 4).sum()),
        ("sub_group_clustered_reduce_max(x, 8)", &|i| cluster(i, 8).max().unwrap()),
    ];
    let guarded = cases.map(|(expression, expected)| (expression, move |i| if i % 3 == 0 { 0 } else { expected(i) }));
    let cases = guarded.each_ref().map(|(expression, expected)| -> super::Case { (expression, expected) });
    check(&format!("{SETUP} if (i % 3 == 0) return;"), 150, 75, &cases);
}
