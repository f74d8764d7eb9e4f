//! What the runtime is told of kernels and variables.

use crate::support::*;
use softwarp_abi::program::{ArgumentKind::*, ImageAccess};
use softwarp_abi::protocol::FailureKind;

#[test]
fn arguments_have_their_kinds_names_and_qualifiers() {
    let text = "typedef struct { char a; long b; } Pair; typedef sampler_t Sampler;
        kernel void k(const global uint *restrict a, constant float *b, volatile local int *c, write_only image2d_t d,
                      Sampler e, short f, float3 g, Pair h) {}";
    let arguments = &build(text, "").kernels[0].arguments;
    let kinds =
        [Global, Constant, Local, Image, Sampler, Scalar { size: 2 }, Composite { size: 16 }, Composite { size: 16 }];
    assert_eq!(Vec::from_iter(arguments.iter().map(|argument| argument.kind)), kinds);
    assert_eq!((arguments[0].name.as_deref(), arguments[0].type_name.as_deref()), (Some("a"), Some("uint*")));
    assert!(arguments[0].is_const && arguments[0].is_restrict && arguments[1].is_const && arguments[2].is_volatile);
    assert_eq!((arguments[0].access, arguments[3].access), (None, Some(ImageAccess::WriteOnly)));
}

#[test]
fn attributes_and_memory_are_described() {
    let text = "kernel void inner(global int *p) { local int b[5]; b[*p] = 1; }
        kernel __attribute__((reqd_work_group_size(8, 2, 1), vec_type_hint(uchar4)))
        void k(global int *p) { local char a[3]; int own[10]; a[*p] = own[*p]; inner(p); }";
    let module = build(text, "");
    let kernel = module.kernels.iter().find(|kernel| kernel.name == "k").unwrap();
    assert_eq!(kernel.attributes, "reqd_work_group_size(8,2,1) vec_type_hint(uchar4)");
    assert_eq!((kernel.required_local_size, kernel.local_bytes, kernel.private_bytes), (Some([8, 2, 1]), 23, 40));
}

#[test]
fn groups_are_uniform_before_version_2_or_on_request() {
    let uniform = |options| build("kernel void k() {}", options).kernels[0].uniform_groups;
    assert!(uniform("") && !uniform("-cl-std=CL3.0") && uniform("-cl-std=CL3.0 -cl-uniform-work-group-size"));
}

#[test]
fn variables_are_laid_out_with_their_addresses() {
    let text = "global int zeros[100];
        constant struct { char a; float b; } record = {7, 1.0f};
        global short numbers[3] = {1, 2, 3};
        global short *global last = &numbers[2];
        kernel void k(global float *p) { *p = record.b; }";
    let data = build(text, "-cl-std=CL3.0").data;
    let expected = [[7, 0, 0, 0, 0, 0, 0x80, 0x3f], [1, 0, 2, 0, 3, 0, 0, 0], [12, 0, 0, 0, 0, 0, 0, 0]];
    assert_eq!(data.bytes, expected.concat());
    assert_eq!((data.size, data.relocations, data.global_variable_bytes), (424, vec![16], 414));
}

#[test]
fn oversized_variables_are_refused() {
    let request = request(vec![source("global char huge[1ul << 40]; kernel void k() {}")], "-cl-std=CL3.0");
    assert_has(&refusal(&request, FailureKind::Resources), "more than 1024 MiB");
}

#[test]
fn a_kernel_with_too_many_operations_fails_the_build() {
    let doubled = |first: &str| {
        let level = |n| format!("void f{}(global int *p) {{ f{n}(p); f{n}(p); }}", n + 1);
        let levels = String::from_iter((0..24).map(level));
        request(
            vec![source(&format!(
                "void f0(global int *p) {{ {first}; }} {levels} kernel void k(global int *p) {{ f24(p); }}"
            ))],
            "",
        )
    };
    let log = refusal(&doubled("p[get_global_id(0)]++"), FailureKind::Resources);
    assert_has(&log, "kernel k has more than 4000000 operations");
    assert!(answer(&doubled("++*p")).is_ok(), "functions that can stay calls count once");
}
