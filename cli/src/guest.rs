//! A user's program, and the environment in which it sees this platform alone.

use crate::layout;
use crate::options::SettingOptions;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::{Command, ExitCode};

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
            .env("ONEAPI_DEVICE_SELECTOR", "opencl:*");
        Ok(command)
    }

    /// What an option or the environment gave for this variable.
    pub fn setting(&self, variable: &str) -> Option<&OsString> {
        self.settings.variables().get(variable).filter(|text| !text.is_empty())
    }

    /// Says why the program did not start, and gives the status that a shell would.
    pub fn not_started(&self, error: &io::Error) -> ExitCode {
        eprintln!("error: cannot run {}: {error}", self.words[0].display());
        ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
    }
}
