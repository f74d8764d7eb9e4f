use clap::CommandFactory;
use clap_mangen::Man;
use std::io::{self, Write};
use std::process::ExitCode;

/// Prints the man page, for `man -l -`
#[derive(clap::Args)]
pub struct Arguments {}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        io::stdout().write_all(&page()?)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// One page, with a section for each command.
pub fn page() -> io::Result<Vec<u8>> {
    let mut command = crate::Cli::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let top = Man::new(command.clone());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    for subcommand in command.get_subcommands() {
        let (man, mut section) = (Man::new(subcommand.clone()), Vec::new());
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        writeln!(page, ".SH \"SOFTWARP {}\"", subcommand.get_name().to_uppercase())?;
        page.extend(String::from_utf8_lossy(&section).replace("\n.SH ", "\n.SS ").bytes());
    }
    Ok(page)
}
