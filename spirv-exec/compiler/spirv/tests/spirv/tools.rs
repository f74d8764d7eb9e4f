//! The programs that make the inputs and judge the output.

use std::io::Write;
use std::process::{Command, Stdio};

fn pipe(command: &str, input: &[u8]) -> Vec<u8> {
    let mut words = command.split_whitespace();
    let mut child = Command::new(words.next().unwrap());
    child.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = child.spawn().unwrap_or_else(|error| panic!("{command}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    // LLVM drops broken debug information with only a warning.
    assert!(output.status.success() && !complaints.contains("invalid debug info"), "{command}: {complaints}");
    output.stdout
}

pub fn assemble(text: &str) -> Vec<u8> {
    pipe("spirv-as --target-env spv1.4 -o - -", text.as_bytes())
}

/// A module for this device with the given instructions after its memory model.
pub fn module(text: &str) -> Vec<u8> {
    assemble(&format!(
        "OpCapability Addresses\nOpCapability Kernel\n%std = OpExtInstImport \"OpenCL.std\"\n\
         OpMemoryModel Physical64 OpenCL\n{text}"
    ))
}

/// `sample.cl` as SPIR-V.
pub fn sample(clang_options: &str, translator_options: &str) -> Vec<u8> {
    let clang = format!(
        "clang-15 -x cl -cl-std=CL2.0 -target spir64 -Xclang -no-opaque-pointers -emit-llvm -c {clang_options} -o - -"
    );
    pipe(&format!("llvm-spirv-15 {translator_options} -o - -"), &pipe(&clang, include_bytes!("sample.cl")))
}

/// Translates a module, has LLVM verify it and run `passes`, and gives LLVM's own text.
pub fn translated(module: &[u8], constants: &[(u32, u64)], passes: &str) -> String {
    let text = softwarp_spirv::translate(module, constants).unwrap();
    String::from_utf8(pipe(&format!("opt-22 -S -passes={passes}"), text.as_bytes())).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
