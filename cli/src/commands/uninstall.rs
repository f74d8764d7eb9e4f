use crate::installation::{self, Destination, PARTS};
use anyhow::{Result, ensure};
use std::fs;
use std::io::Write;
use std::process::ExitCode;

/// Removes what `install` with the same options made
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    destination: Destination,
}

impl Arguments {
    pub fn execute(self) -> Result<ExitCode> {
        let destination = &self.destination;
        let (registration, line) = destination.registration()?;
        let mut files = Vec::new();
        // A registration that names another prefix belongs to another installation.
        if fs::read(&registration).is_ok_and(|found| found == line) {
            files.push(registration);
        }
        for (part, _) in PARTS {
            files.push(destination.file(part)?);
        }
        files.retain(|path| path.exists());
        let prefix = destination.prefix()?;
        ensure!(
            !files.is_empty(),
            "nothing is installed in {}\nhelp: give the options that `install` had",
            prefix.display()
        );
        for path in &files {
            fs::remove_file(path).map_err(|error| installation::explain(error, "remove", path))?;
            if let Some(folder) = path.parent().filter(|folder| folder.ends_with("softwarp")) {
                // It stays if someone has put more in it.
                let _ = fs::remove_dir(folder);
            }
        }
        writeln!(std::io::stdout(), "Removed from {}.", prefix.display())?;
        Ok(ExitCode::SUCCESS)
    }
}
