//! The thread that calls event callbacks, one at a time and in order. It starts with the first of them.
//!
//! Commands often end inside the application's own calls. A callback made there would deadlock a program that holds
//! a lock around those calls and takes it in the callback, which works on any GPU.

use super::system;
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

/// How long a wait for commands also waits for their callbacks. Programs tend to assume that those have run, though
/// the specification does not say so; and a callback may be waiting for the program.
const GRACE: Duration = Duration::from_millis(5);

type Call = Box<dyn FnOnce() + Send>;

struct Courier {
    calls: VecDeque<Call>,
    posted: u64,
    /// With the number of forks at its start.
    thread: Option<(u32, Thread)>,
}

static COURIER: Mutex<Courier> = Mutex::new(Courier { calls: VecDeque::new(), posted: 0, thread: None });
/// The number of the last call that has returned. Written under the lock.
static DELIVERED: AtomicU64 = AtomicU64::new(0);
static PROGRESS: Condvar = Condvar::new();

/// Has a call made soon, and gives its number.
pub fn post(call: impl FnOnce() + Send + 'static) -> u64 {
    let (mut courier, forks) = (COURIER.lock(), system::forks());
    courier.calls.push_back(Box::new(call));
    courier.posted += 1;
    match &courier.thread {
        Some((born, thread)) if *born == forks => thread.unpark(),
        _ => courier.thread = system::spawn("softwarp-notify", serve).map(|thread| (forks, thread)),
    }
    courier.posted
}

/// Waits for the call with this number and those before it, but no longer than [`GRACE`].
pub fn settle(number: u64) {
    let is_due = || DELIVERED.load(Ordering::Acquire) < number;
    if is_due() {
        let must_wait = |courier: &mut Courier| {
            is_due() && courier.thread.as_ref().is_some_and(|(_, thread)| thread.id() != thread::current().id())
        };
        PROGRESS.wait_while_for(&mut COURIER.lock(), must_wait, GRACE);
    }
}

fn serve() {
    loop {
        let mut courier = COURIER.lock();
        DELIVERED.store(courier.posted - courier.calls.len() as u64, Ordering::Release);
        let next = courier.calls.pop_front();
        drop(courier);
        PROGRESS.notify_all();
        next.map_or_else(thread::park, |call| call());
    }
}
