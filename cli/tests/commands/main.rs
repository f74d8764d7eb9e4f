//! The `softwarp` command, as a user runs it.

mod debug;
mod doctor;
mod inspect;
mod install;
mod run;
mod trace;

use std::path::{Path, PathBuf};
use std::process::Command;

const SOFTWARP: &str = env!("CARGO_BIN_EXE_softwarp");

/// A user with an empty home folder, which is also the working directory, and no variables.
struct User(tempfile::TempDir);

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl User {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("my café ").tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn run(&self, program: impl AsRef<Path>, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.0.path()).envs(variables.iter().copied());
        let output = command.args(arguments).current_dir(&self.0).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { status: output.status.code(), stdout, stderr }
    }

    fn softwarp(&self, arguments: &[&str]) -> Outcome {
        self.run(SOFTWARP, arguments, &[])
    }
}

impl Outcome {
    #[track_caller]
    fn expect(&self, status: i32, texts: &[&str]) -> &Self {
        let has_texts = texts.iter().all(|text| self.stdout.contains(text) || self.stderr.contains(text));
        assert!(
            self.status == Some(status) && has_texts,
            "{:?}, expected {status} and {texts:?}\n{}{}",
            self.status,
            self.stdout,
            self.stderr
        );
        self
    }
}

#[test]
fn help_completions_and_the_man_page_list_every_setting() {
    let user = User::new();
    for arguments in [&["run", "--help"][..], &["completions", "bash"], &["man"]] {
        let text = user.softwarp(arguments).stdout.replace("\\-", "-");
        for setting in softwarp_engine::settings::SETTINGS {
            assert!(text.contains(&format!("--{}", setting.option())), "{arguments:?} lacks {}", setting.option());
        }
    }
}
