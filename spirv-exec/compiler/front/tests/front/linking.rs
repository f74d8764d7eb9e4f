//! Separate compilation, and the errors of linking.

use crate::support::*;
use softwarp_abi::program::ModuleKind;
use softwarp_abi::protocol::{Build, FailureKind, Input, Stage};
use softwarp_abi::variant::RangeFacts;

fn make(output: ModuleKind, stage: Stage, inputs: Vec<Input>) -> Input {
    Input::Bitcode(answer(&Build { output, stage, ..request(inputs, "") }).unwrap().module.bitcode.into())
}

fn link(texts: &[&str]) -> Build {
    let objects = texts.iter().map(|text| make(ModuleKind::Object, Stage::Compile, vec![source(text)]));
    Build { stage: Stage::Link, ..request(objects.collect(), "") }
}

fn errors(texts: &[&str]) -> String {
    refusal(&link(texts), FailureKind::Rejected)
}

#[test]
fn objects_and_libraries_link_and_kernels_call_kernels() {
    let parts =
        ["int twice(int x) { return 2 * x; }", "int twice(int); kernel void inner(global int *p) { *p = twice(21); }"];
    let mut request = link(&["kernel void inner(global int *); kernel void k(global int *p) { inner(p); }"]);
    request.inputs.push(make(ModuleKind::Library, Stage::Link, link(&parts).inputs));
    let module = answer(&request).unwrap().module;
    assert_eq!(module.kernels.len(), 2);
    assert_has(&prepare(&module, &variant(RangeFacts::ANY, &[])).0, "store i32 42");
}

#[test]
fn an_undefined_function_is_traced_to_its_kernel() {
    let library =
        "#line 12 \"text.cl\"\nint strlen(constant char *); int length(constant char *s) { return strlen(s); }";
    let main =
        "int length(constant char *);\n#line 40 \"main.cl\"\nkernel void count(global int *p) { *p = length(\"a\"); }";
    let expected = "error: no definition of `strlen` for the device
  called by length         text.cl:12
  called by kernel count   main.cl:40
help: the C library is not available in kernels; define it in a file that you link, marked SYCL_EXTERNAL
";
    assert_eq!(errors(&[library, main]), expected);
}

#[test]
fn what_no_kernel_reaches_may_be_undefined() {
    assert!(build("int missing(); int unused() { return missing(); } kernel void k() {}", "").imports.is_empty());
}

#[test]
fn each_fault_of_linking_is_named() {
    let user = "int f(int); kernel void k(global int *p) { *p = f(1); }";
    let overloaded = format!("__attribute__((overloadable)) {user}");
    let cases: [(&[&str], &str); 6] = [
        (
            &[user, "int f(int x) { return 1; }", "\nint f(int x) { return 2; }"],
            "`f` is defined twice\n  first at <source>:1\n  then at <source>:2",
        ),
        (&[user, "float f(float x) { return x; }"], "`f` is called as `i32 (i32)` but defined as `float (float)`"),
        (&[&overloaded, "__attribute__((overloadable)) int f(long x) { return x; }"], "help: `f(long)` is defined at"),
        (&[user, "constant int f = 1;"], "`f` is a function in one module and a variable in another"),
        (&["extern constant int v; kernel void k(global int *p) { *p = v; }"], "no definition of the variable `v`"),
        (&["extern constant int v; int f() { return v; }", "constant long v = 1;"], "`v` is declared with two sizes"),
    ];
    for (texts, cause) in cases {
        assert_has(&errors(texts), cause);
    }
}

#[test]
fn a_call_of_an_alias_reaches_its_function() {
    let library = "int real() { return 42; } int other() __attribute__((alias(\"real\")));";
    let module =
        answer(&link(&["int other(); kernel void k(global int *p) { *p = other(); }", library])).unwrap().module;
    assert_has(&prepare(&module, &variant(RangeFacts::ANY, &[])).0, "store i32 42");
}

#[test]
fn inline_functions_follow_c99_and_need_no_other_definition() {
    let header = "inline int cube(int x) { return x * x * x; }";
    let declared = "int cube(int); int other(int x) { return cube(x); }";
    let user = format!("{header} int other(int); kernel void k(global int *p) {{ *p = cube(2) + other(3); }}");
    let others = [
        (format!("{header} extern inline int cube(int); int other(int x) {{ return cube(x); }}"), 35),
        (format!("{header} int other(int x) {{ return cube(x); }}"), 35),
        (declared.into(), 35),
        ("inline int cube(int x) { return x; } int other(int x) { return cube(x); }".into(), 11),
    ];
    for (other, sum) in others {
        for texts in [[&user, &other], [&other, &user]] {
            let module = answer(&link(&texts.map(String::as_str))).unwrap().module;
            assert_has(&prepare(&module, &variant(RangeFacts::ANY, &[])).0, &format!("store i32 {sum}"));
        }
    }
    let caller = "int cube(int); kernel void k(global int *p) { *p = cube(2); }";
    let module = answer(&link(&[caller, &format!("extern {header}")])).unwrap().module;
    assert_has(&prepare(&module, &variant(RangeFacts::ANY, &[])).0, "store i32 8");
}
