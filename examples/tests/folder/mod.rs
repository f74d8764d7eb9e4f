//! Runs a file of kernels under one of the tools, in a folder of its own.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const RUNNER: &str = env!("CARGO_BIN_EXE_profiling");

/// A working directory that holds `k.cl`.
pub struct Folder(tempfile::TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn softwarp() -> PathBuf {
    Path::new(RUNNER).with_file_name("softwarp")
}

impl Folder {
    pub fn with(source: &str) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("my café ").tempdir().unwrap());
        std::fs::write(folder.path("k.cl"), source).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn run(&self, command: &mut Command) -> Outcome {
        let output = command.current_dir(&self.0).env("SOFTWARP_CACHE_DIR", self.path("cache")).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code(), stdout, stderr }
    }

    /// `options` start with the command's name. `launches` has the global size, the local size and the kernels.
    pub fn launch(&self, options: &str, launches: &str) -> Outcome {
        let mut command = Command::new(softwarp());
        self.run(command.args(options.split_whitespace()).args(["--", RUNNER, "k.cl"]).args(launches.split(' ')))
    }

    pub fn report(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.path("report.json")).unwrap()).unwrap()
    }
}

impl Outcome {
    #[track_caller]
    pub fn expect(&self, status: i32, parts: &[&str]) {
        let has_parts = parts.iter().all(|part| self.stderr.contains(part));
        assert!(self.status == Some(status) && has_parts, "{:?}, expected {parts:?}\n{}", self.status, self.stderr);
    }
}
