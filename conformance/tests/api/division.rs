//! A division by 0, or of the least integer by -1, gives some value and changes nothing else.

use crate::support::*;

const COUNT: i32 = 64;

/// Runs `out[i] = EXPRESSION` with `d` cycling through 0, 1 and 2.
fn check(declarations: &str, expression: &str, expected: impl Fn(i32, i32) -> i32) {
    let source = format!(
        "kernel void k(global int *v) {{ int i = get_global_id(0), d = v[i]; {declarations}; v[i] = {expression}; }}"
    );
    let cl = Session::new();
    let divisors = Vec::from_iter((0..COUNT).map(|i| i % 3));
    let expected = Vec::from_iter((0..COUNT).map(|i| expected(i, i % 3)));
    for (format, kernel) in cl.kernel_in_each_format(&source, "") {
        assert_eq!(cl.apply(&kernel, &divisors), expected, "{format}: {source}");
    }
}

#[test]
fn a_test_of_the_divisor_after_the_division_still_counts() {
    at_each_width(|| {
        for ty in ["char", "ushort", "int", "uint", "long", "ulong"] {
            let quotient = format!("{ty} q = ({ty})i / ({ty})d");
            check(&quotient, "d ? q : -1", |i, d| i.checked_div(d).unwrap_or(-1));
        }
        check("int r = i % d", "d ? r : -1", |i, d| i.checked_rem(d).unwrap_or(-1));
        check("uint r = (uint)i % d", "d ? r : -1", |i, d| i.checked_rem(d).unwrap_or(-1));
    });
}

#[test]
fn a_divisor_that_turns_out_to_be_zero_removes_no_code() {
    at_each_width(|| {
        for ty in ["int", "uint", "long"] {
            check(&format!("{ty} zero = 0; if (i % zero == 0) v[i] = 9"), "i + 5", |i, _| i + 5);
        }
        check("int2 by = (int2)(2, 0), q = (int2)i / by", "q.x", |i, _| i / 2);
        check("uint2 by = (uint2)(2, 0), q = (uint2)i / by", "q.x", |i, _| i / 2);
    });
}

#[test]
fn an_overflowing_quotient_removes_no_code() {
    at_each_width(|| {
        check("int least = INT_MIN, by = -1; if (least / by > 0) v[i] = 9", "i + 5", |i, _| i + 5);
        check("int2 by = (int2)(-1, 3), q = (int2)(i, -i) / by", "q.x * 100 + q.y", |i, _| -i * 100 - i / 3);
        let least_where_zero = "int x = d ? i : INT_MIN, by = -1, q = x / by";
        check(least_where_zero, "x == INT_MIN ? 77 : q", |i, d| if d == 0 { 77 } else { -i });
    });
}
