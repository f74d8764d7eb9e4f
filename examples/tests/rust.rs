//! Runs the examples written in Rust as their comments say.

use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// Whether the example passed, and all that it printed.
fn run(options: &[&str], example: &str, arguments: &[&Path]) -> (bool, String) {
    let mut command = Command::new(Path::new(example).with_file_name("softwarp"));
    command.args(["run", "--cache", "off"]).args(options).args(["--", example]).args(arguments);
    let output = command.output().expect("`cargo build --workspace` has built the softwarp command");
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

/// A folder with what the example's Makefile builds.
fn make(example: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    assert!(Command::new("make").args(["-s", "-C", example]).env("OUT", folder.path()).status().unwrap().success());
    folder
}

#[test]
fn the_demo_draws_from_spir_and_spirv() {
    let folder = make("demo");
    let [spir, spirv, picture] = ["fractal.bc", "fractal.spv", "demo.png"].map(|name| folder.path().join(name));
    let (passed, output) = run(&[], env!("CARGO_BIN_EXE_demo"), &[&spir, &spirv, &picture]);
    assert!(passed && output.contains("Softwarp"), "{output}");
    let is_detailed = picture.metadata().unwrap().len() > 100_000;
    assert!(is_detailed, "a picture that compresses this well is blank");
}

#[test]
fn a_dependence_on_the_order_of_groups_fails_repeatably_when_shuffled() {
    let example = env!("CARGO_BIN_EXE_group-order");
    assert_eq!(run(&["--threads", "1"], example, &[]), (true, "the total is 1024\n".into()));
    let shuffled = run(&["--shuffle", "1"], example, &[]);
    assert!(!shuffled.0 && shuffled.1.contains("not 1024"), "{shuffled:?}");
    assert_eq!(run(&["--shuffle", "1"], example, &[]), shuffled);
}

#[test]
fn too_much_local_memory_is_refused_with_the_reason() {
    let example = env!("CARGO_BIN_EXE_local-memory");
    for options in [&[][..], &["--shuffle", "1"]] {
        assert_eq!(run(options, example, &[]), (true, "reversed 12288 values\n".into()));
    }
    let (passed, output) = run(&["--device-profile", "mobile"], example, &[]);
    let reason = "kernel `reverse` needs 48 KiB of local memory, and the device has 32 KiB (device profile `mobile`)";
    assert!(!passed && output.contains(reason), "{output}");
}

#[test]
fn cpp_kernels_run_as_computecpp_ran_them() {
    let folder = make("computecpp");
    for module in ["kernels-O0.bc", "kernels-O2.bc"] {
        let (passed, output) = run(&[], env!("CARGO_BIN_EXE_computecpp"), &[&folder.path().join(module)]);
        assert!(passed && output.contains("2304 values"), "{output}");
    }
}

#[test]
fn source_spir_and_spirv_give_the_same_results() {
    let folder = make("formats");
    let modules: Vec<_> = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let (passed, output) = run(&[], env!("CARGO_BIN_EXE_formats"), &Vec::from_iter(modules.iter().map(AsRef::as_ref)));
    assert!(passed && output.matches("agrees").count() == 6, "{output}");
    // PoCL and Intel's CPU runtime give this too.
    assert!(output.contains("the checksum ee87f31e"), "{output}");
}
