//! Runs conformance suites on any OpenCL platform.

mod baseline;
mod case;
mod cts;
mod journal;
mod options;
mod piglit;
mod process;
mod report;
mod schedule;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use baseline::Baseline;
use case::{Case, Status};
use journal::{Journal, Record, Records};
use options::{Action, Options, Run};

const NEW_FAILURES: u8 = 1;
const UNUSABLE_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    dispatch(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(UNUSABLE_INPUT)
    })
}

fn dispatch(options: &Options) -> Result<ExitCode> {
    let baseline = options.baseline.as_deref().map(Baseline::read).transpose()?.unwrap_or_default();
    match &options.action {
        Some(Action::Report { folders, results }) => conclude(&journal::merge(folders)?, &baseline, results.as_deref()),
        None if options.run.list => list(&select(&options.run)?),
        None => run(&options.run, &baseline),
    }
}

fn select(options: &Run) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    if let Some(folder) = &options.cts {
        cases.extend(cts::cases(folder, options)?);
    }
    if let Some(folder) = &options.piglit {
        cases.extend(piglit::cases(folder)?);
    }
    cases.retain(|case| options.wants(&case.name));
    ensure!(!cases.is_empty(), "no test is selected; `--list` without a filter shows their names");
    Ok(options.shard.select(cases))
}

fn list(cases: &[Case]) -> Result<ExitCode> {
    let names: String = cases.iter().map(|case| format!("{}\n", case.name)).collect();
    std::io::stdout().write_all(names.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn run(options: &Run, baseline: &Baseline) -> Result<ExitCode> {
    let cases = select(options)?;
    let (journal, mut earlier) = Journal::open(&options.results, options.resume || options.retry)?;
    let mut records = Records::new();
    let mut pending = Vec::new();
    for case in &cases {
        let still_stands = |record: &Record| {
            let is_retried = options.retry && record.status.is_failure();
            record.command == case.command_line() && !is_retried
        };
        if let Some(record) = earlier.remove(&case.name).filter(still_stands) {
            records.insert(case.name.clone(), record);
        } else {
            pending.push(case);
        }
    }
    records.extend(schedule::run(&pending, options, &journal, baseline)?);
    let verdict = conclude(&records, baseline, Some(&options.results))?;
    if records.len() < cases.len() {
        eprintln!("interrupted after {} of {} tests; add --resume to go on", records.len(), cases.len());
        return Ok(ExitCode::from(INTERRUPTED));
    }
    if records.values().all(|record| record.status == Status::Skip) {
        eprintln!("warning: every test was skipped");
    }
    Ok(verdict)
}

fn conclude(records: &Records, baseline: &Baseline, folder: Option<&Path>) -> Result<ExitCode> {
    if let Some(folder) = folder {
        report::write_all(records, baseline, folder)?;
    }
    std::io::stdout().write_all(report::summary(records, baseline).as_bytes())?;
    let clean = !records.values().any(|record| baseline.is_new_failure(record));
    Ok(if clean { ExitCode::SUCCESS } else { ExitCode::from(NEW_FAILURES) })
}
