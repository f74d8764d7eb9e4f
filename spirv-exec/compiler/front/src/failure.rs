//! The ways in which a request fails.

use softwarp_abi::protocol::{Failure, FailureKind};
use std::fmt::Display;

pub type Result<T> = std::result::Result<T, Failure>;

fn failure(kind: FailureKind, cause: impl Display) -> Failure {
    Failure { kind, log: format!("error: {}\n", cause.to_string().trim_end()) }
}

pub fn invalid_options(cause: impl Display) -> Failure {
    failure(FailureKind::InvalidOptions, cause)
}

pub fn invalid_module(cause: impl Display) -> Failure {
    failure(FailureKind::InvalidModule, cause)
}

pub fn damaged(cause: impl Display) -> Failure {
    const MOST_LINES: usize = 8;
    let cause = cause.to_string();
    invalid_module(format!("the module is damaged: {}", Vec::from_iter(cause.lines().take(MOST_LINES)).join("\n")))
}

pub fn rejected(cause: impl Display) -> Failure {
    failure(FailureKind::Rejected, cause)
}

pub fn over_limit(cause: impl Display) -> Failure {
    failure(FailureKind::Resources, cause)
}
