//! `softwarp profile`, as a user runs it.

mod command;
mod counters;
mod model;
mod page;
mod tutorial;

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

const RUNNER: &str = env!("CARGO_BIN_EXE_profiling");
const STEPS: &str = include_str!("../../profiling/steps.cl");

/// A working directory that holds `k.cl`.
struct Folder(tempfile::TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

fn softwarp() -> PathBuf {
    Path::new(RUNNER).with_file_name("softwarp")
}

impl Folder {
    fn with(source: &str) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("my café ").tempdir().unwrap());
        std::fs::write(folder.path("k.cl"), source).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, command: &mut Command) -> Outcome {
        let output = command.current_dir(&self.0).env("SOFTWARP_CACHE_DIR", self.path("cache")).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code(), stdout, stderr }
    }

    /// `options` start with the command's name. `launches` has the global size, the local size and the kernels.
    fn launch(&self, options: &str, launches: &str) -> Outcome {
        let mut command = Command::new(softwarp());
        self.run(command.args(options.split_whitespace()).args(["--", RUNNER, "k.cl"]).args(launches.split(' ')))
    }

    /// Also checks that the kernels give the results of a plain run.
    fn profile(&self, options: &str, launches: &str) -> Value {
        let profiled = self.launch(&format!("profile --json report.json {options}"), launches);
        assert_eq!(profiled.status, Some(0), "{}", profiled.stderr);
        assert_eq!(profiled.stdout, self.launch(&format!("run {options}"), launches).stdout);
        self.report()
    }

    fn report(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.path("report.json")).unwrap()).unwrap()
    }
}

impl Outcome {
    #[track_caller]
    fn expect(&self, status: i32, parts: &[&str]) {
        let has_parts = parts.iter().all(|part| self.stderr.contains(part));
        assert!(self.status == Some(status) && has_parts, "{:?}, expected {parts:?}\n{}", self.status, self.stderr);
    }
}

/// These counters of a kernel or of a line.
fn counts<const N: usize>(holder: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| holder["counters"][name].as_u64().unwrap_or_else(|| panic!("no counter {name}")))
}
