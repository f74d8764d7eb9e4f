//! One compiler process. It ends when its socket closes, so it does not outlive the application.

use super::descriptor::Descriptor;
use softwarp_abi::protocol::{self, Reply, Request};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::{fs::FileExt, net::UnixStream, process::CommandExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// How much of a dead compiler's standard error goes into the build log.
const LAST_WORDS_BYTES: u64 = 4096;
/// The last words of LLVM, C++ and Rust when an allocation fails.
const OUT_OF_MEMORY: [&str; 3] = ["out of memory", "bad_alloc", "memory allocation of"];

pub struct Process {
    child: Child,
    socket: Descriptor,
    errors: Descriptor,
}

/// What one request may take.
#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub memory: u64,
}

pub enum Fault {
    Start(io::Error),
    Hung,
    OutOfMemory,
    /// With how it ended and what it said, to follow a sentence.
    Died(String),
}

impl Process {
    pub fn start(path: &Path, limits: Limits) -> Result<Self, Fault> {
        Self::spawn(path, limits).map_err(Fault::Start)
    }

    fn spawn(path: &Path, limits: Limits) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(limits.time))?;
        ours.set_write_timeout(Some(limits.time))?;
        let (socket, errors) = (Descriptor::new(ours.into())?, Descriptor::in_memory()?);
        let child = Command::new(path)
            .stdin(OwnedFd::from(theirs).try_clone()?)
            .stdout(Stdio::null())
            .stderr(errors.file().ok_or(ErrorKind::NotFound)?.try_clone()?)
            // The application's sanitizers and tracers, and its terminal's Ctrl-C, are not for the compiler.
            .env_remove("LD_PRELOAD")
            .process_group(0)
            .spawn()?;
        let memory = libc::rlimit { rlim_cur: limits.memory, rlim_max: limits.memory };
        // SAFETY: the limit is only read. The call fails only where a lower limit is already in force.
        unsafe { libc::prlimit(child.id() as libc::pid_t, libc::RLIMIT_DATA, &memory, std::ptr::null_mut()) };
        log::debug!("started {} as process {}", path.display(), child.id());
        Ok(Self { child, socket, errors })
    }

    pub fn is_alive(&self) -> bool {
        self.socket.is_connected()
    }

    /// Gives the process back only if it can serve again.
    pub fn ask(mut self, request: &Request) -> Result<(Reply, Self), Fault> {
        let reply = protocol::send(&mut &self.socket, request)
            .and_then(|()| protocol::receive(&mut self.socket.file().ok_or(ErrorKind::NotConnected)?));
        match reply {
            Ok(Reply::Failed(_)) | Err(_) if self.ran_out_of_memory() => Err(Fault::OutOfMemory),
            Ok(reply) => Ok((reply, self)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(Fault::Hung),
            Err(error) if self.is_alive() => Err(Fault::Died(format!(": its reply cannot be read ({error})"))),
            Err(_) => {
                // An application that reaps or ignores its children leaves no status.
                let status = self.child.wait().map(|status| format!(" ({status})")).unwrap_or_default();
                Err(Fault::Died(format!("{status}\n{}", self.last_words().unwrap_or_default()).trim_end().into()))
            }
        }
    }

    fn ran_out_of_memory(&self) -> bool {
        self.last_words().is_some_and(|text| OUT_OF_MEMORY.iter().any(|words| text.contains(words)))
    }

    fn last_words(&self) -> Option<String> {
        let file = self.errors.file()?;
        let mut text = [0; LAST_WORDS_BYTES as usize];
        let length = file.read_at(&mut text, file.metadata().ok()?.len().saturating_sub(LAST_WORDS_BYTES)).ok()?;
        Some(String::from_utf8_lossy(&text[..length]).into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Only an open socket proves that the id is still the compiler's: the application may have reaped it.
        let _ = match self.is_alive() {
            true => self.child.kill().and_then(|()| self.child.wait()).map(drop),
            false => self.child.try_wait().map(drop),
        };
    }
}
