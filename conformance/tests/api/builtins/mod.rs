//! The built-in functions other than maths and images, each family against values computed on the host.

mod atomics;
mod groups;
mod integer;
mod memory;
mod printf;
mod vectors;
mod work_item;

use crate::support::*;

/// Runs `body` in groups of `group` work-items, and gives the `columns` words that each stored through `out`.
/// The body sees its global id as `i`.
fn rows(body: &str, items: usize, group: usize, columns: usize) -> Vec<Vec<i64>> {
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global long *rows) {{ int i = get_global_id(0); global long *out = rows + i * {columns}; {body} }}"
    );
    let cl = Session::new();
    let out = cl.buffer(&vec![0i64; items * columns]);
    cl.launch(&cl.kernel(&source, "-cl-std=CL3.0"), &[items], Some(&[group]), &[&out]);
    cl.read(&out).chunks(columns).map(<[i64]>::to_vec).collect()
}

/// An expression, and its value in the work-item with a given global id.
type Case<'a> = (&'a str, &'a dyn Fn(i64) -> i64);

/// Evaluates all cases in one kernel, after `setup`.
fn check(setup: &str, items: usize, group: usize, cases: &[Case]) {
    let stores: String = cases.iter().map(|(expression, _)| format!("*out++ = {expression};\n")).collect();
    for (item, row) in (0..).zip(rows(&format!("{setup}\n{stores}"), items, group, cases.len())) {
        for ((expression, expected), found) in cases.iter().zip(row) {
            assert_eq!(found, expected(item), "{expression} in work-item {item}");
        }
    }
}
