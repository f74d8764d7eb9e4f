use crate::guest::Guest;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

/// Runs a program with this platform alone visible
///
/// The program takes the place of this process, so its signals and its exit status are its own. Its child processes
/// see the platform too.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    guest: Guest,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        Ok(self.guest.not_started(&self.guest.command()?.exec()))
    }
}
