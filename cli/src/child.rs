//! A child process for which this one stands in: it gets this one's signals, and does not outlive it.

use libc::{c_int, pid_t};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::null_mut;
use std::time::Duration;

/// These stop and continue this process along with the child, so that the shell sees the job stop.
const JOB_CONTROL: [c_int; 4] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT];
/// `PF_DUMPCORE`, which Linux sets on the thread that took a fatal fault, even if no core is written.
const TOOK_THE_FAULT: u64 = 0x200;

#[derive(Clone, Copy)]
pub enum Ending {
    Exited(u8),
    Killed {
        signal: c_int,
        /// Whether the fault is known to have been the main thread's.
        in_main_thread: bool,
    },
}

impl Ending {
    /// As a shell gives it.
    pub fn status(self) -> u8 {
        match self {
            Self::Exited(status) => status,
            Self::Killed { signal, .. } => 128 + signal as u8,
        }
    }
}

pub struct Child {
    process: std::process::Child,
    /// Blocked from now on, and taken by [`Self::wait`].
    awaited: libc::sigset_t,
}

impl Child {
    /// The child starts with the signal mask and dispositions that this process was given. No thread may be running.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let awaited = all_signals_but(&JOB_CONTROL);
        // SAFETY: the sets are live, and the closure makes only calls that are allowed after `fork`.
        unsafe {
            let mut mask = std::mem::zeroed();
            libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut mask);
            // If it were ignored, the child's status would be lost.
            let on_child = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                libc::signal(libc::SIGCHLD, on_child);
                libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
                Ok(())
            });
        }
        Ok(Self { process: command.spawn()?, awaited })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Waits for one signal, for at most this long.
    pub fn wait(&mut self, limit: Duration) -> io::Result<Option<Ending>> {
        let limit = libc::timespec { tv_sec: limit.as_secs() as _, tv_nsec: limit.subsec_nanos().into() };
        // SAFETY: zeros are a valid `siginfo_t`, and all that the calls point to is live.
        unsafe {
            let mut signal: libc::siginfo_t = std::mem::zeroed();
            if libc::sigtimedwait(&self.awaited, &mut signal, &limit) > 0 && is_to_be_passed_on(&signal) {
                libc::kill(self.id() as pid_t, signal.si_signo);
            }
        }
        self.reap()
    }

    /// As the first process of a container, this one is also left the program's orphans.
    fn reap(&mut self) -> io::Result<Option<Ending>> {
        while let Some((id, ending)) = ended_child()? {
            // SAFETY: no status is asked for.
            unsafe { libc::waitpid(id, null_mut(), 0) };
            if id as u32 == self.id() {
                return Ok(Some(ending));
            }
        }
        Ok(None)
    }
}

/// A child that has ended, and is still to be reaped.
fn ended_child() -> io::Result<Option<(pid_t, Ending)>> {
    // SAFETY: zeros are a valid `siginfo_t`, and `waitid` either leaves them or describes a child.
    let (id, code, status) = unsafe {
        let mut ended: libc::siginfo_t = std::mem::zeroed();
        if libc::waitid(libc::P_ALL, 0, &mut ended, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) != 0 {
            return Err(io::Error::last_os_error());
        }
        (ended.si_pid(), ended.si_code, ended.si_status())
    };
    Ok(match code {
        _ if id == 0 => None,
        libc::CLD_EXITED => Some((id, Ending::Exited(status as u8))),
        _ => Some((id, Ending::Killed { signal: status, in_main_thread: main_thread_took_the_fault(id) })),
    })
}

fn main_thread_took_the_fault(process: pid_t) -> bool {
    /// Among the fields that follow the program's name.
    const FLAGS: usize = 6;
    let status = std::fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let flags = status.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(FLAGS)?.parse::<u64>().ok());
    flags.is_some_and(|flags| flags & TOOK_THE_FAULT != 0)
}

fn is_to_be_passed_on(signal: &libc::siginfo_t) -> bool {
    match signal.si_signo {
        libc::SIGCHLD => false,
        // The terminal sends these to the whole process group, so the child has its own.
        libc::SIGINT | libc::SIGQUIT | libc::SIGWINCH => signal.si_code != libc::SI_KERNEL,
        _ => true,
    }
}

fn all_signals_but(left_out: &[c_int]) -> libc::sigset_t {
    // SAFETY: zeros are a valid set.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigfillset(&mut set);
        for &signal in left_out {
            libc::sigdelset(&mut set, signal);
        }
        set
    }
}

/// Ends this process by a signal, without a core that could replace the child's. Returns in a container's first
/// process, which its own signals do not end.
pub fn end_by(signal: c_int) {
    // SAFETY: the set is live, and the other calls touch no memory.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &all_signals_but(&[signal]), null_mut());
        libc::raise(signal);
    }
}
