use super::check;

#[test]
fn a_partial_group_and_any_dimension() {
    check(
        "",
        90,
        40,
        &[
            ("get_local_size(0)", &|i| if i < 80 { 40 } else { 10 }),
            ("get_enqueued_local_size(0)", &|_| 40),
            ("get_num_groups(i % 5)", &|i| if i % 5 == 0 { 3 } else { 1 }),
            ("get_group_id(i % 4)", &|i| if i % 4 == 0 { i / 40 } else { 0 }),
            ("get_global_linear_id()", &|i| i),
            ("get_local_linear_id()", &|i| i % 40),
            ("get_work_dim()", &|_| 1),
            ("get_sub_group_id()", &|i| i % 40 / 32),
            ("get_sub_group_size()", &|i| [32, 32, 32, 32, 8, 32, 32, 32, 32, 8, 10, 10][i as usize / 8]),
            ("get_num_sub_groups()", &|i| if i < 80 { 2 } else { 1 }),
            ("get_enqueued_num_sub_groups()", &|_| 2),
        ],
    );
}
