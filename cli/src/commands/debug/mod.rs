mod adapter;
mod console;
mod dap;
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
                Console::new(command).script(&file.to_string_lossy(), lines(&bytes).into_iter())
            }
            None if std::io::stdin().is_terminal() => prompt::converse(Console::new(command)),
            None => {
                command.stdin(Stdio::null());
                // Line by line, since another program may write each command after reading the last answer.
                let pieces = std::io::stdin().lock().split(b'\n').map_while(Result::ok);
                Console::new(command).script("standard input", pieces.flat_map(|piece| lines(&piece)))
            }
        }
    }
}

/// A line ends with LF, CR LF or CR.
fn lines(bytes: &[u8]) -> Vec<String> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let text = text.strip_suffix(['\n', '\r']).unwrap_or(&text);
    text.split(['\n', '\r']).map(String::from).collect()
}
