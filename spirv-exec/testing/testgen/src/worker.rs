//! Runs cases in a child process, since wrong code may crash or hang.

use crate::compare::Coverage;
use crate::{Case, Judge, Reference};
use anyhow::{Context, Result};
use softwarp_abi::protocol::{receive, send};
use std::io::ErrorKind;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(120);

/// What a case reached, or what is wrong.
pub type Verdict = Result<Coverage, String>;

/// The child's side: answers the cases that arrive on the socket that is its standard input.
pub fn serve(judge: &Judge) -> Result<()> {
    let mut socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    while let Ok((case, reference)) = receive(&mut socket) {
        let verdict: Verdict = judge.check_all(&case, &reference).map_err(|error| format!("{error:#}"));
        send(&mut socket, &verdict)?;
    }
    Ok(())
}

pub struct Worker<'a> {
    /// A program that calls [`serve`].
    command: &'a dyn Fn() -> Command,
    running: Option<(Child, UnixStream)>,
}

impl<'a> Worker<'a> {
    pub fn new(command: &'a dyn Fn() -> Command) -> Self {
        Self { command, running: None }
    }

    fn start(&self) -> Result<(Child, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        Ok(((self.command)().stdin(OwnedFd::from(theirs)).spawn().context("cannot start a worker")?, ours))
    }

    pub fn check(&mut self, case: &Case, reference: Reference) -> Result<Verdict> {
        let (mut child, mut socket) = self.running.take().map_or_else(|| self.start(), Ok)?;
        match send(&mut socket, &(case, reference)).and_then(|()| receive(&mut socket)) {
            Ok(verdict) => {
                self.running = Some((child, socket));
                Ok(verdict)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                child.kill().and_then(|()| child.wait())?;
                Ok(Err(format!("hang: no answer in {PATIENCE:?}")))
            }
            Err(_) => Ok(Err(format!("crash: {}", child.wait()?))),
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if let Some((mut child, socket)) = self.running.take() {
            drop(socket);
            let _ = child.wait();
        }
    }
}
