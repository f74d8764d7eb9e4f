use softwarp_engine::DeviceProfile;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

/// Prints a device profile as TOML, with every key
///
/// To stand in for a real GPU, save the output of `clinfo --json` on its machine and give that file here.
#[derive(clap::Args)]
pub struct Arguments {
    /// default, desktop, mobile, minimum, a TOML file, or the saved output of `clinfo --json`
    #[arg(value_name = "NAME|FILE", default_value = "default")]
    source: PathBuf,
    /// Part of the name of the device to take, where clinfo lists several
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        write!(std::io::stdout(), "{}", DeviceProfile::load_device(&self.source, self.device.as_deref())?)?;
        Ok(ExitCode::SUCCESS)
    }
}
