//! Build options that change what a kernel computes.

use crate::support::*;

#[test]
fn the_pragma_forbids_contraction_whatever_the_options() {
    let source = "#pragma OPENCL FP_CONTRACT OFF
        kernel void k(global float4 *v) { v += get_global_id(0); float product = v->y * v->y; v->x = product - v->z; v->w = v->y * v->w - v->z; }";
    let x = 1.0 + 2f32.powi(-12);
    let cl = Session::new();
    for options in ["", "-cl-mad-enable", "-cl-fast-relaxed-math"] {
        for (format, kernel) in cl.kernel_in_each_format(source, options) {
            assert_eq!(cl.apply(&kernel, &[[9.0, x, x * x, x]]), [[0.0, x, x * x, 0.0]], "{format} {options}");
        }
    }
}

#[test]
fn without_optimisation_an_overflow_wraps() {
    let source = "kernel void k(global int *v) { v += get_global_id(0); *v = *v + 1 > *v; }";
    let cl = Session::new();
    for (format, kernel) in cl.kernel_in_each_format(source, "-cl-opt-disable") {
        assert_eq!(cl.apply(&kernel, &[i32::MAX, 5]), [0, 1], "{format}");
    }
}

#[test]
fn denormals_are_flushed_on_request_in_that_program_alone() {
    let source = "kernel void k(global float *v) { v[get_global_id(0)] *= 0.5f; }";
    let cl = Session::new();
    for (options, half) in [("-cl-denorms-are-zero", 0), ("", 0x40_0000)] {
        for (format, kernel) in cl.kernel_in_each_format(source, options) {
            assert_eq!(cl.apply(&kernel, &[f32::MIN_POSITIVE.to_bits()]), [half], "{format} {options}");
        }
    }
}

#[test]
fn a_character_constant_reaches_its_macro() {
    let cl = Session::new();
    let kernel = cl.kernel(
        "kernel void k(global int4 *v) { *v = (int4)(A, B, C, D); }",
        r"-D A='7' -DB='\n' -DC=' ' -D 'D=2 + 3'",
    );
    assert_eq!(cl.apply(&kernel, &[[0; 4]]), [[55, 10, 32, 5]]);
}

#[test]
fn memory_that_is_written_as_one_type_is_read_as_another() {
    let source = "kernel void k(global uint *v) {
        int i = get_global_id(0), at = v[i] >> 31;
        uint block[16];
        for (int n = 0; n < 16; n++) block[n] = v[i] + n;
        ((ushort *)block)[at] = 0x80;
        v[i] = block[0];
        ((global short *)(v + i))[at + 1] = 7;
        v[i] += 1;
    }";
    at_each_width(|| {
        let cl = Session::new();
        for (format, kernel) in cl.kernel_in_each_format(source, "") {
            assert_eq!(cl.apply(&kernel, &[0x1234_5678u32; 64]), [0x7_0081; 64], "{format}");
        }
    });
}
