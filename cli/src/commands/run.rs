use crate::guest::Guest;
use std::process::ExitCode;

/// Runs a program with this platform alone visible
///
/// Signals are passed on to the program, and the exit status is the program's. Its child processes see the platform
/// too. If one of them dies in a kernel, the kernel is named.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    guest: Guest,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        Ok(self.guest.stand_in_for(&mut self.guest.command()?))
    }
}
