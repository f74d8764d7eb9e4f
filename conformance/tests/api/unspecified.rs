//! Where the specification leaves a value open, the kernel gets some value and goes on.

use crate::support::*;

/// Whichever way a branch on `condition` goes, the work-item must get to the store after it.
fn goes_on_with(options: &str, statements: &str, condition: &str) {
    let source = format!(
        "int same(int x) {{ return x; }}
        kernel void k(global int *v) {{
            int i = get_global_id(0), zero = 0;
            {statements};
            if ({condition}) atomic_add(v + i, 2); else atomic_sub(v + i, 2);
            v[i] = abs(v[i]) + i;
        }}"
    );
    let cl = Session::new();
    for (format, kernel) in cl.kernel_in_each_format(&source, options) {
        assert_eq!(cl.apply(&kernel, &[0; 16]), Vec::from_iter(2..18), "{format}: {source}");
    }
}

fn goes_on(statements: &str, condition: &str) {
    goes_on_with("", statements, condition);
}

#[test]
fn a_variable_that_was_never_set() {
    goes_on("bool flag", "flag");
    goes_on("int x; if (zero) x = 1", "same(x) & 1");
    goes_on("int x", "(i << x) == 4");
    goes_on("uint x", "i / x == 4");
    goes_on("int4 x; x.x = i", "x.y == 5");
    goes_on("int4 x; x.x = 1", "x.y == 5");
    goes_on("struct { int a, b; } s; s.a = i", "s.b == 5");
    goes_on(
        "int a[4]; for (int n = 0; n < 3; n++) a[n] = i; int sum = 0; for (int n = 0; n < 4; n++) sum ^= a[n]",
        "sum == 5",
    );
    goes_on("float x", "as_int(exp(x)) == 5");
}

#[test]
fn a_constant_division_by_zero() {
    goes_on("", "1 / 0 == i");
}

#[test]
fn a_real_that_no_integer_holds() {
    goes_on("float x = 1e20f", "(int)x == i");
    goes_on("float x = i < 100000000 ? -1e10f : -2e10f", "(uint)x == i");
    goes_on("float x = NAN", "convert_long(x) == i");
    goes_on("float2 x = 1e20f", "convert_short2_rte(x).y == i");
}

#[test]
fn a_constant_wraps_into_a_narrow_integer_as_a_variable_does() {
    let source =
        "kernel void k(global int *v) { float known = 300, read = v[0]; v[0] = (uchar)known * 1000 + (uchar)read; }";
    assert_eq!(run(source, &[300]), [44_044]);
}

#[test]
fn a_component_that_a_vector_lacks() {
    goes_on("int4 x = i; int at = 7", "x[at] == 1");
    goes_on("int3 x = i; int at = 3; x[at] = 1", "x.x == 1");
}

#[test]
fn the_zeros_of_zero_and_the_magnitude_of_the_least_integer() {
    let source = "kernel void k(global int *v) {
        int zero = 0, least = INT_MIN;
        v[0] = __builtin_clz(zero) + __builtin_ctz(zero) + clz(zero) + (abs(least) == 0x80000000u) + (__builtin_abs(least) < 0);
    }";
    assert_eq!(run(source, &[0]), [98]);
}

#[test]
fn extreme_arguments_of_built_ins() {
    let source = "kernel void k(global int *v) {
        int most = INT_MAX, least = INT_MIN;
        v[0] = (ldexp(1.0f, most) == INFINITY) + (ldexp(1.0f, least) == 0) + (pown(2.0f, least) == 0) + (rootn(2.0f, least) < 1.5f)
            + (mad24(most, most, most) == least) + (mad_hi(most, most, most) < 0) + (abs_diff(most, least) == UINT_MAX);
    }";
    assert_eq!(run(source, &[0]), [7]);
}

#[test]
fn an_infinity_under_finite_maths() {
    goes_on_with("-cl-fast-relaxed-math", "float best = INFINITY", "i < best");
    let source = "float least(float a, float b) { return a < b ? a : b; }
        kernel void k(global float *v) { float best = INFINITY; for (int n = 0; n < 3; n++) best = least(v[n], best); *v = best; }";
    let cl = Session::new();
    let data = cl.buffer(&[3f32, 1.0, 2.0]);
    cl.launch(&cl.kernel(source, "-cl-fast-relaxed-math"), &[1], None, &[&data]);
    assert_eq!(cl.read(&data)[0], 1.0);
}
