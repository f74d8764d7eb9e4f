//! Runs the examples written in Python. `PYTHON` names an interpreter that has `setup/requirements.txt` installed.

use std::env;
use std::path::Path;
use std::process::Command;

/// What the example printed, and how many kernels it compiled. It must pass.
fn run(tool: &str, example: &str) -> (String, usize) {
    let python = env::var_os("PYTHON").unwrap_or("../target/tools/venv/bin/python".into());
    let mut command = Command::new(Path::new(env!("CARGO_BIN_EXE_demo")).with_file_name("softwarp"));
    command.args([tool, "--cache", "off", "--log", "info", "--"]).arg(python).arg(example);
    let output = command.output().expect("`cargo build --workspace` has built the softwarp command");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}\n`make test` installs the Python packages");
    (String::from_utf8(output.stdout).unwrap(), log.matches("generated `").count())
}

#[test]
fn halide_s_gpu_schedule_agrees_with_its_cpu_schedule() {
    for tool in ["run", "check"] {
        assert_eq!(run(tool, "halide/corners.py"), ("both schedules find 49 corners\n".into(), 1), "{tool}");
    }
}

#[test]
fn opencv_turns_opencl_on_by_itself() {
    let (printed, kernels) = run("run", "opencv/edges.py");
    assert!(printed.starts_with("Softwarp"), "{printed}");
    // OpenCV falls back to the host in silence.
    assert!(kernels >= 3, "only {kernels} kernels ran");
}
