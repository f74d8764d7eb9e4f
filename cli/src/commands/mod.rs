//! One file for each command. Its `Arguments` carry its help, and its `execute` gives the exit status.

mod check;
mod completions;
mod debug;
mod device_profile;
mod doctor;
mod inspect;
mod install;
mod man;
mod profile;
mod run;
mod trace;
mod uninstall;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Arguments),
    Check(check::Arguments),
    Trace(trace::Arguments),
    Profile(profile::Arguments),
    Debug(debug::Arguments),
    Inspect(inspect::Arguments),
    DeviceProfile(device_profile::Arguments),
    Install(install::Arguments),
    Uninstall(uninstall::Arguments),
    Doctor(doctor::Arguments),
    Completions(completions::Arguments),
    Man(man::Arguments),
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(arguments) => arguments.execute(),
            Self::Check(arguments) => arguments.execute(),
            Self::Trace(arguments) => arguments.execute(),
            Self::Profile(arguments) => arguments.execute(),
            Self::Debug(arguments) => arguments.execute(),
            Self::Inspect(arguments) => arguments.execute(),
            Self::DeviceProfile(arguments) => arguments.execute(),
            Self::Install(arguments) => arguments.execute(),
            Self::Uninstall(arguments) => arguments.execute(),
            Self::Doctor(arguments) => arguments.execute(),
            Self::Completions(arguments) => arguments.execute(),
            Self::Man(arguments) => arguments.execute(),
        }
    }
}
