//! The thread that calls event callbacks, one at a time and in order. It starts with the first of them.
//!
//! Commands often end inside the application's own calls. A callback made there would deadlock a program that holds
//! a lock around those calls and takes it in the callback, which works on any GPU.

use crate::system;
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

/// How long a wait for commands also waits for their callbacks. Programs tend to assume that those have run, though
/// the specification does not say so; and a callback may be waiting for the program.
const GRACE: Duration = Duration::from_millis(5);

type Callback = Box<dyn FnOnce() + Send>;

struct Callbacks {
    calls: VecDeque<Callback>,
    posted: u64,
    /// With [`system::forks`] at its start.
    thread: Option<(u32, Thread)>,
}

static CALLBACKS: Mutex<Callbacks> = Mutex::new(Callbacks { calls: VecDeque::new(), posted: 0, thread: None });
/// The number of the last call that has returned. Written under the lock.
static DELIVERED: AtomicU64 = AtomicU64::new(0);
static PROGRESS: Condvar = Condvar::new();

/// Has a call made soon, and gives its number.
pub fn post(call: impl FnOnce() + Send + 'static) -> u64 {
    let (mut callbacks, forks) = (CALLBACKS.lock(), system::forks());
    callbacks.calls.push_back(Box::new(call));
    callbacks.posted += 1;
    match &callbacks.thread {
        Some((born, thread)) if *born == forks => thread.unpark(),
        _ => callbacks.thread = system::spawn("softwarp-notify", serve).map(|thread| (forks, thread)),
    }
    callbacks.posted
}

/// Waits for the call with this number and those before it, but no longer than [`GRACE`].
pub fn settle(number: u64) {
    let is_due = || DELIVERED.load(Ordering::Acquire) < number;
    if is_due() {
        let must_wait = |callbacks: &mut Callbacks| {
            is_due() && callbacks.thread.as_ref().is_some_and(|(_, thread)| thread.id() != thread::current().id())
        };
        PROGRESS.wait_while_for(&mut CALLBACKS.lock(), must_wait, GRACE);
    }
}

fn serve() {
    loop {
        let mut callbacks = CALLBACKS.lock();
        DELIVERED.store(callbacks.posted - callbacks.calls.len() as u64, Ordering::Release);
        let next = callbacks.calls.pop_front();
        drop(callbacks);
        PROGRESS.notify_all();
        match next {
            Some(call) => call(),
            None => thread::park(),
        }
    }
}
