//! Starts a program that is not the application's child: `wait` does not see it, and its end raises no SIGCHLD.
//!
//! A process that is cloned without an exit signal is hidden in that way, but only until it calls `exec`. So such a
//! process, the go-between, starts the program and then exits, which leaves the program to init. If the application is
//! itself the one to adopt orphans, the go-between stays for as long as the program does, and reaps it.
//!
//! The go-between shares the application's memory, so its cost does not grow with the application. It takes no lock
//! and allocates nothing, since the application may end while it runs.

use crate::host;
use libc::{c_char, c_int, c_void, pid_t};
use std::ffi::{CString, OsString};
use std::io::{self, PipeWriter, Read};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::ptr::{null, null_mut};

const STACK_BYTES: usize = 256 << 10;

unsafe extern "C" {
    /// glibc's other name for `clone`. ThreadSanitizer replaces the usual one, and takes each call for a `fork`.
    fn __clone(
        start: extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        with: *mut c_void,
    ) -> pid_t;
}

pub struct Program<'a> {
    /// The first is the program's path.
    pub arguments: Vec<OsString>,
    /// As `NAME=value`.
    pub variables: Vec<OsString>,
    /// Neither may be a standard stream of this process.
    pub input: BorrowedFd<'a>,
    pub errors: BorrowedFd<'a>,
}

/// Gives the program's id. It gets a process group of its own, out of reach of the terminal's Ctrl-C.
pub fn spawn(program: Program) -> io::Result<pid_t> {
    let (mut outcome, report) = io::pipe()?;
    let recipe = Recipe::new(program)?;
    if adopts_orphans() && !is_under_valgrind() {
        // The thread lends the go-between its thread-local variables, and only waits meanwhile.
        let thread = std::thread::Builder::new().name("softwarp-parent".into());
        host::without_signals(|| thread.spawn(move || send_go_between(&recipe, report, libc::CLONE_VM)))?;
    } else {
        host::without_signals(|| send_go_between(&recipe, report, libc::CLONE_VM | libc::CLONE_VFORK));
    }
    let mut bytes = [0; size_of::<pid_t>()];
    outcome.read_exact(&mut bytes)?;
    match pid_t::from_ne_bytes(bytes) {
        id @ 1.. => Ok(id),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}

/// Whether this process is the first of a container, or a subreaper.
fn adopts_orphans() -> bool {
    let mut is_subreaper: c_int = 0;
    // SAFETY: the call writes one integer.
    unsafe { libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &mut is_subreaper) };
    is_subreaper != 0 || std::process::id() == 1
}

/// Valgrind ends a program that shares its memory with another process for longer than a `vfork`.
fn is_under_valgrind() -> bool {
    std::env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("vgpreload"))
}

/// Returns when the go-between has ended. `report` gets the program's id, or an error number with a minus sign.
fn send_go_between(recipe: &Recipe, report: PipeWriter, flags: c_int) {
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let clone = |errand: &Errand| {
        // SAFETY: the stack and the errand outlive the go-between, which is waited for below.
        unsafe { __clone(go_between, top.cast(), errand.flags, std::ptr::from_ref(errand).cast_mut().cast()) }
    };
    let hidden = Errand { recipe, report: report.as_raw_fd(), flags };
    // Emulators such as QEMU know only the flags of `vfork`. There the go-between can be seen for a moment.
    let plain = Errand { flags: libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD, ..hidden };
    let Some(id) = [&hidden, &plain].into_iter().map(clone).find(|&id| id > 0) else {
        return hidden.tell(-io::Error::last_os_error().raw_os_error().unwrap_or(libc::EAGAIN));
    };
    drop(report);
    reap(id);
}

fn reap(id: pid_t) {
    // SAFETY: no status is asked for.
    while unsafe { libc::waitpid(id, null_mut(), libc::__WALL) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
}

struct Errand<'a> {
    recipe: &'a Recipe,
    report: RawFd,
    flags: c_int,
}

impl Errand<'_> {
    fn tell(&self, outcome: pid_t) {
        // SAFETY: the number is readable.
        unsafe { libc::write(self.report, (&raw const outcome).cast(), size_of_val(&outcome)) };
    }
}

extern "C" fn go_between(errand: *mut c_void) -> c_int {
    // SAFETY: `send_go_between` passes an errand, and keeps it alive.
    let errand = unsafe { &*errand.cast::<Errand>() };
    let outcome = errand.recipe.spawn();
    errand.tell(outcome);
    let stays = errand.flags & libc::CLONE_VFORK == 0;
    if stays && outcome > 0 {
        close_all_descriptors();
        reap(outcome);
    }
    0
}

/// The go-between has copies of the application's, which would keep its pipes and our socket open.
fn close_all_descriptors() {
    // SAFETY: the go-between has its own table of descriptors, and uses none of them again.
    unsafe {
        // Linux has this call since 5.9.
        if libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0) != 0 {
            for descriptor in 0..libc::sysconf(libc::_SC_OPEN_MAX) {
                libc::close(descriptor as c_int);
            }
        }
    }
}

/// The arguments of `posix_spawn`.
struct Recipe {
    arguments: CStrings,
    variables: CStrings,
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
}

// SAFETY: the pointers lead to memory that the recipe owns.
unsafe impl Send for Recipe {}

impl Recipe {
    fn new(program: Program) -> io::Result<Self> {
        let (arguments, variables) = (CStrings::new(program.arguments)?, CStrings::new(program.variables)?);
        // SAFETY: zeros are valid for these C types, and each is initialised before its other calls.
        unsafe {
            let mut recipe = Self { arguments, variables, actions: std::mem::zeroed(), attributes: std::mem::zeroed() };
            let (actions, attributes) = (&mut recipe.actions, &mut recipe.attributes);
            let flags = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGMASK;
            let mut no_signals = std::mem::zeroed();
            let results = [
                libc::posix_spawn_file_actions_init(actions),
                libc::posix_spawn_file_actions_adddup2(actions, program.input.as_raw_fd(), libc::STDIN_FILENO),
                libc::posix_spawn_file_actions_adddup2(actions, program.errors.as_raw_fd(), libc::STDERR_FILENO),
                libc::posix_spawn_file_actions_adddup2(actions, libc::STDERR_FILENO, libc::STDOUT_FILENO),
                libc::sigemptyset(&mut no_signals),
                libc::posix_spawnattr_init(attributes),
                libc::posix_spawnattr_setsigmask(attributes, &no_signals),
                libc::posix_spawnattr_setflags(attributes, flags as libc::c_short),
            ];
            match results.into_iter().find(|&result| result != 0) {
                Some(error) => Err(io::Error::from_raw_os_error(error)),
                None => Ok(recipe),
            }
        }
    }

    /// The program's id, or an error number with a minus sign.
    fn spawn(&self) -> pid_t {
        let (mut id, arguments, variables) = (0, &self.arguments.pointers, &self.variables.pointers);
        // SAFETY: both lists end with null, and the actions and attributes are initialised.
        let error = unsafe {
            let (path, arguments, variables) = (arguments[0], arguments.as_ptr().cast(), variables.as_ptr().cast());
            libc::posix_spawn(&mut id, path, &self.actions, &self.attributes, arguments, variables)
        };
        if error == 0 { id } else { -error }
    }
}

impl Drop for Recipe {
    fn drop(&mut self) {
        // SAFETY: both were initialised, and are not used again.
        unsafe {
            libc::posix_spawn_file_actions_destroy(&mut self.actions);
            libc::posix_spawnattr_destroy(&mut self.attributes);
        }
    }
}

/// A list of C strings that ends with null.
struct CStrings {
    pointers: Vec<*const c_char>,
    _texts: Vec<CString>,
}

impl CStrings {
    fn new(texts: Vec<OsString>) -> io::Result<Self> {
        let texts = texts.into_iter().map(|text| CString::new(text.into_vec())).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { pointers: texts.iter().map(|text| text.as_ptr()).chain([null()]).collect(), _texts: texts })
    }
}
