//! Bitcode from other compilers, other targets and damaged files.

use crate::support::*;
use softwarp_abi::program::ArgumentKind;
use softwarp_abi::protocol::{FailureKind, Input};
use softwarp_abi::variant::RangeFacts;

const SPIR: &str = "spir64-unknown-unknown";

fn log_of(input: Input, kind: FailureKind) -> String {
    refusal(&request(vec![input], "-x spir -spir-std=1.2"), kind)
}

#[test]
fn modules_for_other_targets_are_refused_with_the_cause() {
    let with = |triple| log_of(assemble(triple, "define void @k() { ret void }"), FailureKind::InvalidModule);
    assert_has(&with("spir-unknown-unknown"), "32-bit SPIR");
    assert_has(&with("x86_64-pc-linux-gnu"), "bitcode for `x86_64-pc-linux-gnu`, not SPIR");
}

#[test]
fn damaged_modules_are_refused() {
    let Input::Bitcode(whole) = assemble(SPIR, "define spir_kernel void @k() { ret void }") else { unreachable!() };
    let unverifiable = assemble(SPIR, "define spir_kernel void @k() { %x = add i32 %x, 1\nret void }");
    for input in
        [Input::Bitcode(whole[..whole.len() / 8 * 4].to_vec().into()), Input::Bitcode(vec![1; 64].into()), unverifiable]
    {
        assert_has(&log_of(input, FailureKind::InvalidModule), "the module is damaged");
    }
}

#[test]
fn what_a_device_cannot_run_is_named() {
    let cases = [
        ("%f = inttoptr i64 %n to ptr\ncall void (...) %f()", "through a pointer to a variadic function"),
        ("call void asm \"nop\", \"\"()", "inline assembly"),
        ("%a = alloca i8, i64 %n", "an array has a variable length"),
    ];
    for (body, cause) in cases {
        let input = assemble(SPIR, &format!("define spir_kernel void @k(i64 %n) {{ {body}\nret void }}"));
        assert_has(&log_of(input, FailureKind::Rejected), cause);
    }
}

#[test]
fn spir_1_2_links_with_source_despite_its_integer_samplers() {
    let old = r#"
        declare spir_func void @use(ptr addrspace(1), i32, ptr addrspace(1))
        define spir_func void @k(ptr addrspace(1) %image, i32 %sampler, ptr addrspace(1) %out) noinline optnone {
          call spir_func void @use(ptr addrspace(1) %image, i32 %sampler, ptr addrspace(1) %out)
          ret void
        }
        !opencl.kernels = !{!0}
        !opencl.ocl.version = !{!3}
        !0 = !{ptr @k, !1, !2}
        !1 = !{!"kernel_arg_base_type", !"image2d_t", !"sampler_t", !"float4*"}
        !2 = !{!"reqd_work_group_size", i32 4, i32 1, i32 1}
        !3 = !{i32 1, i32 2}"#;
    let new = "void use(image2d_t i, sampler_t s, global float4 *out) { *out = read_imagef(i, s, (int2)0); }";
    let module = answer(&request(vec![assemble(SPIR, old), source(new)], "")).unwrap().module;
    let kernel = &module.kernels[0];
    let kinds = Vec::from_iter(kernel.arguments.iter().map(|argument| argument.kind));
    assert_eq!(kinds, [ArgumentKind::Image, ArgumentKind::Sampler, ArgumentKind::Global]);
    assert!(kernel.uniform_groups && kernel.required_local_size == Some([4, 1, 1]));
    assert_lacks(&prepare(&module, &variant(RangeFacts::ANY, &[])).0, "@use");
}

#[test]
fn a_barrier_that_is_not_marked_convergent_is_never_copied() {
    let text = "declare spir_func void @_Z7barrierj(i32)
        define spir_kernel void @k(ptr addrspace(1) %p, i32 %n) {
          start: %c = icmp eq i32 %n, 0
                 br i1 %c, label %before, label %wait
          before: store i32 1, ptr addrspace(1) %p
                 br label %wait
          wait:  %again = phi i1 [true, %before], [false, %start]
                 call spir_func void @_Z7barrierj(i32 1)
                 br i1 %again, label %after, label %end
          after: store i32 2, ptr addrspace(1) %p
                 br label %end
          end:   ret void
        }";
    let module = answer(&request(vec![assemble(SPIR, text)], "")).unwrap().module;
    assert_eq!(prepare(&module, &variant(RangeFacts::ANY, &[])).0.matches("@__softwarp_barrier").count(), 1);
}

#[test]
fn shifts_in_spir_1_2_wrap_their_counts() {
    let text = "define spir_kernel void @k(ptr addrspace(1) %p) {
          %shifted = shl <2 x i32> splat (i32 1), <i32 33, i32 -1>
          store <2 x i32> %shifted, ptr addrspace(1) %p
          ret void
        }
        !opencl.kernels = !{!0}
        !0 = !{ptr @k}";
    let module = answer(&request(vec![assemble(SPIR, text)], "")).unwrap().module;
    assert_has(&prepare(&module, &variant(RangeFacts::ANY, &[])).0, "<i32 2, i32 -2147483648>");
}

#[test]
fn a_shift_from_cpp_or_spirv_wraps_its_count_too() {
    let text = "define spir_kernel void @k(ptr addrspace(1) %p, i32 %count) {
          %shifted = lshr i32 64, %count
          store i32 %shifted, ptr addrspace(1) %p
          ret void
        }";
    let module = answer(&request(vec![assemble(SPIR, text)], "")).unwrap().module;
    assert_has(&prepare(&module, &variant(RangeFacts::ANY, &[(1, 33)])).0, "store i32 32");
}

#[test]
fn a_barrier_of_the_whole_device_asks_the_host_between_two_of_the_group() {
    let with = |scope| {
        let text = format!(
            "declare spir_func void @_Z22__spirv_ControlBarrieriii(i32, i32, i32)
            define spir_kernel void @k() {{ call spir_func void @_Z22__spirv_ControlBarrieriii(i32 {scope}, i32 {scope}, i32 784)
            ret void }}"
        );
        let text =
            prepare(&answer(&request(vec![assemble(SPIR, &text)], "")).unwrap().module, &variant(RangeFacts::ANY, &[]))
                .0;
        ["@__softwarp_barrier(i32 3)", "@__softwarp_grid_barrier"].map(|call| text.matches(call).count())
    };
    assert_eq!([with(1), with(2)], [[2, 1], [1, 0]]);
}
