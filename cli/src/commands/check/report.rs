//! The report, as `--json` writes it and as the terminal shows it.

use serde::Serialize;
use softwarp_checker::{Entry, Finding, Warning, plural};
use std::fmt;

const VERSION: u32 = 1;
/// The terminal shows no more.
const MOST_WARNINGS: usize = 20;

#[derive(Default, Serialize)]
pub struct Report {
    version: u32,
    pub findings: Vec<Finding>,
    pub suppressed: Vec<Finding>,
    pub warnings: Vec<Warning>,
}

impl Report {
    pub fn new(entries: Vec<Entry>) -> Self {
        let mut report = Self { version: VERSION, ..Self::default() };
        for entry in entries {
            match entry {
                Entry::Finding(finding) => report.findings.push(finding),
                Entry::Suppressed(finding) => report.suppressed.push(finding),
                Entry::Warning(warning) => report.warnings.push(warning),
            }
        }
        report
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.warnings.iter().take(MOST_WARNINGS).try_for_each(|warning| write!(f, "{warning}"))?;
        if self.warnings.len() > MOST_WARNINGS {
            writeln!(f, "--json has all {} warnings.", self.warnings.len())?;
        }
        self.findings.iter().try_for_each(|finding| write!(f, "\n{finding}"))?;
        let gap = if self.findings.is_empty() { "" } else { "\n" };
        let (findings, warnings) = (self.findings.len() as u64, self.warnings.len() as u64);
        write!(f, "{gap}softwarp: {}, {}", plural(findings, "finding"), plural(warnings, "warning"))?;
        match self.suppressed.len() {
            0 => writeln!(f),
            count => writeln!(f, ", {count} suppressed"),
        }
    }
}
