//! Hands tests to parallel jobs, and records each result as it comes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::baseline::Baseline;
use crate::case::{Case, Verdict, Work};
use crate::journal::{Journal, Record, Records};
use crate::options::Run;
use crate::process::Supervisor;

struct Schedule<'a> {
    cases: &'a [&'a Case],
    next: AtomicUsize,
    supervisor: Supervisor<'a>,
    journal: &'a Journal,
    baseline: &'a Baseline,
    progress: ProgressBar,
}

/// After an interruption, the tests that did not finish have no record.
pub fn run(cases: &[&Case], options: &Run, journal: &Journal, baseline: &Baseline) -> Result<Records> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let vendors = options.vendors.as_ref().map(|path| path.canonicalize().with_context(|| path.display().to_string()));
    let vendors = vendors.transpose()?;
    let timeout = Duration::from_secs(options.timeout);
    let supervisor = Supervisor { timeout, vendors: vendors.as_deref(), interrupted: &interrupted };
    let style = ProgressStyle::with_template("{elapsed_precise} {bar:30} {pos}/{len} {wide_msg}")?;
    let progress = ProgressBar::new(cases.len() as u64).with_style(style);
    progress.enable_steady_tick(Duration::from_secs(1));
    let schedule = Schedule { cases, next: AtomicUsize::new(0), supervisor, journal, baseline, progress };
    let shares: Result<Vec<Records>> = std::thread::scope(|scope| {
        let jobs: Vec<_> = (0..options.jobs.get().min(cases.len())).map(|_| scope.spawn(|| schedule.job())).collect();
        jobs.into_iter().map(|job| job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    schedule.progress.finish_and_clear();
    Ok(shares?.into_iter().flatten().collect())
}

impl Schedule<'_> {
    fn job(&self) -> Result<Records> {
        let mut records = Records::new();
        while let Some(case) = self.cases.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            self.progress.set_message(case.name.clone());
            let Some(record) = self.attempt(case)? else { break };
            self.journal.append(&record)?;
            if self.baseline.is_new_failure(&record) {
                self.progress.suspend(|| eprintln!("{record}"));
            }
            self.progress.inc(1);
            records.insert(case.name.clone(), record);
        }
        Ok(records)
    }

    fn attempt(&self, case: &Case) -> Result<Option<Record>> {
        let start = Instant::now();
        let (verdict, log) = match &case.work {
            Work::Settled(verdict) => (Some(verdict.clone()), None),
            Work::Run(invocation) => {
                let log = self.journal.log_path(&case.name)?;
                (self.supervisor.run(invocation, &log)?, Some(log))
            }
        };
        Ok(verdict.map(|Verdict { status, detail }| Record {
            name: case.name.clone(),
            status,
            detail,
            seconds: start.elapsed().as_secs_f64(),
            finished: SystemTime::now(),
            command: case.command_line(),
            log,
        }))
    }
}
