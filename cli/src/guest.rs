//! A user's program, and the environment in which it sees this platform alone.

use crate::layout;
use crate::options::SettingOptions;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use softwarp_engine::Settings;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Guest {
    /// The program and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    words: Vec<OsString>,
    #[command(flatten)]
    settings: SettingOptions,
}

impl Guest {
    /// Checks the settings first, since the program would only find no device.
    pub fn command(&self) -> anyhow::Result<Command> {
        self.settings.engine()?;
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .envs(self.settings.variables())
            .env("OCL_ICD_VENDORS", layout::own_vendors()?)
            .env_remove("OCL_ICD_FILENAMES")
            .env_remove("OCL_ICD_DEFAULT_PLATFORM")
            // DPC++ hides other vendors' devices unless the list is empty, and has back ends other than OpenCL.
            .env("SYCL_DEVICE_ALLOWLIST", "")
            .env("ONEAPI_DEVICE_SELECTOR", "opencl:*")
            // The ICD loader in dpnp's wheels cannot find its own libraries unless those back ends have loaded them.
            .env("UR_LOADER_PRELOAD_FILTER", "0");
        Ok(command)
    }

    /// What an option or the environment gave for this variable.
    pub fn setting(&self, variable: &str) -> Option<&OsString> {
        self.settings.variables().get(variable).filter(|text| !text.is_empty())
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        self.settings.settings()
    }

    /// Runs the program to its end, and gives the status that a shell would. A signal that asks to stop ends the
    /// program and not this process, which still has a report to make.
    pub fn wait_for(command: &mut Command) -> io::Result<u8> {
        const POLL: Duration = Duration::from_millis(2);
        let (mut child, caught) = (command.spawn()?, Arc::new(AtomicUsize::new(0)));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
        }
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8);
            }
            // The terminal sends its interrupt to the program too.
            if let Some(signal) = Signal::from_named_raw(caught.swap(0, Relaxed) as i32).filter(|&s| s != Signal::INT) {
                kill_process(Pid::from_child(&child), signal)?;
            }
            std::thread::sleep(POLL);
        }
    }

    /// Says why the program did not start, and gives the status that a shell would.
    pub fn not_started(&self, error: &io::Error) -> ExitCode {
        eprintln!("error: cannot run {}: {error}", self.words[0].display());
        ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
    }
}
