mod adapter;
mod console;
mod debuggee;
mod prompt;
mod report;

use crate::guest::Guest;
use anyhow::{Context, Result};
use console::Console;
use std::io::{BufRead, IsTerminal};
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};

/// Runs a program with its kernels under the debugger
///
/// Commands are as in gdb; `help` lists them. Work-groups that cannot hit a breakpoint run as compiled code.
#[derive(clap::Args)]
pub struct Arguments {
    /// Takes the commands from this file, stops at the first that fails, and then lets the program run to its end
    #[arg(long, value_name = "FILE")]
    commands: Option<PathBuf>,
    /// Speaks the Debug Adapter Protocol on standard input and output, for an editor
    #[arg(long, conflicts_with = "commands")]
    adapter: bool,
    #[command(flatten)]
    guest: Guest,
}

impl Arguments {
    pub fn execute(self) -> Result<ExitCode> {
        let mut command = self.guest.command()?;
        if self.adapter {
            return adapter::serve(command);
        }
        match &self.commands {
            Some(file) => {
                let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
                let script = encoding_rs::UTF_8.decode(&bytes).0;
                Console::new(command).script(&file.to_string_lossy(), script.lines().map(String::from))
            }
            None if std::io::stdin().is_terminal() => prompt::converse(Console::new(command)),
            None => {
                command.stdin(Stdio::null());
                Console::new(command).script("standard input", std::io::stdin().lock().lines().map_while(Result::ok))
            }
        }
    }
}
