//! A test, and what can become of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub struct Case {
    /// `cts/SUITE/TEST` or `piglit/GROUP/TEST`.
    pub name: String,
    pub work: Work,
}

pub enum Work {
    Run(Invocation),
    /// Known without running anything, as for a suite that is not built.
    Settled(Verdict),
}

pub struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Where it must run; without one, it gets an empty folder of its own.
    pub folder: Option<PathBuf>,
    /// Reads the result of a process that has exited by itself.
    pub judge: fn(&Output) -> Verdict,
}

/// What a test's process left behind.
pub struct Output {
    /// Standard output and standard error.
    pub text: String,
    /// The results file that the CTS's harness writes.
    pub results_file: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Pass,
    Skip,
    Fail,
    Crash,
    Timeout,
}

#[derive(Clone)]
pub struct Verdict {
    pub status: Status,
    pub detail: String,
}

impl Status {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Pass | Self::Skip)
    }

    pub fn because(self, detail: impl Into<String>) -> Verdict {
        Verdict { status: self, detail: detail.into() }
    }
}

impl Case {
    /// As one would type it. A result is only resumed for the same command.
    pub fn command_line(&self) -> String {
        let Work::Run(Invocation { program, arguments, .. }) = &self.work else { return String::new() };
        let program = program.to_string_lossy();
        let words = std::iter::once(&*program).chain(arguments.iter().map(String::as_str));
        shlex::try_join(words).unwrap_or_default()
    }
}

impl Output {
    /// The first line that speaks of a failure.
    pub fn first_complaint(&self) -> &str {
        let complains =
            |line: &&str| ["ERROR:", "Error", "error", "FAIL", "Fail", "failed"].iter().any(|word| line.contains(word));
        let line = self.text.lines().find(complains).unwrap_or_default().trim();
        &line[..line.floor_char_boundary(200)]
    }
}
