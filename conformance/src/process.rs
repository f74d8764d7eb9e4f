//! Runs one test in a process group of its own, so that nothing it starts outlives it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::case::{Invocation, Output, Status, Verdict};

/// Verdicts come last, so only this much of the end of a runaway log is read.
const JUDGED_BYTES: u64 = 16 << 20;
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub struct Supervisor<'a> {
    pub timeout: Duration,
    pub vendors: Option<&'a Path>,
    pub interrupted: &'a AtomicBool,
}

enum End {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

impl Supervisor<'_> {
    /// There is no verdict if the run is interrupted first.
    pub fn run(&self, test: &Invocation, log_path: &Path) -> Result<Option<Verdict>> {
        let log = File::create(log_path).with_context(|| format!("cannot write {}", log_path.display()))?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let results_path = scratch.path().join("results.json");
        let mut command = Command::new(&test.program);
        command.args(&test.arguments).current_dir(test.folder.as_deref().unwrap_or(scratch.path()));
        command.env("CL_CONFORMANCE_RESULTS_FILENAME", &results_path);
        command.envs(self.vendors.map(|folder| ("OCL_ICD_VENDORS", folder)));
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).process_group(0);
        let child = match command.spawn() {
            Ok(child) => child,
            Err(error) => return Ok(Some(Status::Fail.because(format!("cannot start: {error}")))),
        };
        Ok(match self.watch(child)? {
            End::Interrupted => None,
            End::TimedOut => Some(Status::Timeout.because(format!("killed after {} s", self.timeout.as_secs()))),
            End::Exited(status) if status.signal().is_some() => Some(Status::Crash.because(status.to_string())),
            End::Exited(status) => {
                let text = read_end(log_path, JUDGED_BYTES)?;
                let verdict = (test.judge)(&Output { text, results_file: fs::read_to_string(results_path).ok() });
                let stands = status.success() || verdict.status.is_failure();
                Some(if stands { verdict } else { Status::Fail.because(status.to_string()) })
            }
        })
    }

    fn watch(&self, mut child: Child) -> Result<End> {
        let (start, id) = (Instant::now(), Pid::from_child(&child));
        // The child is not reaped here, so its id cannot pass to another process before the group is killed.
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let cut_short = loop {
            if self.interrupted.load(Ordering::Relaxed) {
                break Some(End::Interrupted);
            } else if waitid(WaitId::Pid(id), peek)?.is_some() {
                break None;
            } else if start.elapsed() > self.timeout {
                break Some(End::TimedOut);
            }
            std::thread::sleep((start.elapsed() / 20).clamp(Duration::from_millis(2), LONGEST_PAUSE));
        };
        kill_process_group(id, Signal::KILL).ok();
        let status = child.wait()?;
        Ok(cut_short.unwrap_or(End::Exited(status)))
    }
}

pub fn read_end(path: &Path, limit: u64) -> std::io::Result<String> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
