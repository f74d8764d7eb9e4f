//! The threads that run ready commands which no application thread waits for. They start when first needed.
//!
//! Waking a thread costs more than a small launch, and the application often comes for the command itself a moment
//! later. So while commands keep arriving, one idle thread is the lookout: it naps instead of sleeping, and a new
//! command wakes nobody. A flush wakes it at once; after a nap without arrivals it sleeps like the others.

use super::event::{Claim, Event, EventList};
use super::system;
use opencl_sys::CL_SUBMITTED;
use parking_lot::{Mutex, MutexGuard};
use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::Duration;

/// The longest that a command waits to start if nobody flushes.
const NAP: Duration = Duration::from_micros(300);
/// Commands overlap even on a machine with fewer cores than this.
const LEAST_THREADS: usize = 4;

/// A command's place in line among those that are ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    /// When shuffling: the flushes before the command, and its random place among those of its flush.
    batch: u64,
    lot: u64,
    /// Rises with each command.
    pub serial: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Urgency {
    Now,
    /// Within a nap.
    Soon,
}

pub(super) struct Scheduler {
    most_threads: usize,
    /// With a seed, commands wait for a flush, then run on one thread in an order that depends on the seed alone.
    shuffle: Option<u64>,
    serial: AtomicU64,
    batch: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// May hold commands that an application thread has claimed since.
    ready: BTreeMap<Ticket, Arc<Event>>,
    has_arrivals: bool,
    crew: Crew,
}

#[derive(Default)]
struct Crew {
    forks: u32,
    size: usize,
    /// A thread without a command, which will look at `ready` within a nap.
    lookout: Option<Thread>,
    asleep: Vec<Thread>,
}

impl Scheduler {
    pub fn new(cores: usize, shuffle: Option<u64>) -> &'static Self {
        let most_threads = if shuffle.is_some() { 1 } else { cores.max(LEAST_THREADS) };
        let (serial, batch, state) = Default::default();
        Box::leak(Box::new(Self { most_threads, shuffle, serial, batch, state }))
    }

    pub fn lets_callers_run(&self) -> bool {
        self.shuffle.is_none()
    }

    pub fn ticket(&self) -> Ticket {
        let serial = self.serial.fetch_add(1, Relaxed);
        let lot = |seed: u64| fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ serial).u64(..);
        Ticket { batch: self.batch.load(Relaxed), lot: self.shuffle.map_or(0, lot), serial }
    }

    /// Takes commands that have become ready.
    pub fn offer(&'static self, commands: impl IntoIterator<Item = Arc<Event>>, urgency: Urgency) {
        let mut commands = commands.into_iter().peekable();
        if commands.peek().is_some() {
            let mut state = self.state.lock();
            state.ready.extend(commands.map(|event| (event.ticket, event)));
            state.has_arrivals = true;
            self.alert(state, urgency);
        }
    }

    /// Starts every command that can start.
    pub fn flush(&'static self) {
        if self.shuffle.is_some() {
            self.batch.fetch_add(1, Relaxed);
        }
        self.start_the_rest();
    }

    /// Has other threads start on what is ready, as the calling one is about to be busy.
    pub fn start_the_rest(&'static self) {
        let mut claimed = EventList::new();
        let mut state = self.state.lock();
        while let Some(first) = state.ready.first_entry().filter(|first| first.get().status() != CL_SUBMITTED) {
            claimed.push(first.remove());
        }
        self.alert(state, Urgency::Now);
    }

    fn is_due(&self, ticket: &Ticket) -> bool {
        self.shuffle.is_none() || ticket.batch < self.batch.load(Relaxed)
    }

    /// Makes sure that a thread will look at the ready commands.
    fn alert(&'static self, mut state: MutexGuard<State>, urgency: Urgency) {
        if !state.ready.first_key_value().is_some_and(|(ticket, _)| self.is_due(ticket)) {
            return;
        }
        let (crew, forks) = (&mut state.crew, system::forks());
        if crew.forks != forks {
            *crew = Crew { forks, ..Crew::default() };
        }
        if crew.lookout.is_some() && urgency == Urgency::Soon {
            return;
        }
        crew.lookout = crew.lookout.take().or_else(|| crew.asleep.pop()).or_else(|| self.hire(crew));
        let lookout = crew.lookout.clone();
        drop(state);
        lookout.iter().for_each(Thread::unpark);
    }

    fn hire(&'static self, crew: &mut Crew) -> Option<Thread> {
        if crew.size == self.most_threads {
            return None;
        }
        system::spawn("softwarp-queue", || self.serve()).inspect(|_| crew.size += 1)
    }

    fn serve(&'static self) {
        let me = thread::current();
        loop {
            let mut state = self.state.lock();
            state.crew.lookout.take_if(|lookout| lookout.id() == me.id());
            state.crew.asleep.retain(|sleeper| sleeper.id() != me.id());
            if let Some(first) = state.ready.first_entry().filter(|first| self.is_due(first.key())) {
                let event = first.remove();
                self.alert(state, Urgency::Now);
                self.run_chain(event.claim());
            } else if state.crew.lookout.is_none() && mem::take(&mut state.has_arrivals) {
                state.crew.lookout = Some(me.clone());
                drop(state);
                thread::park_timeout(NAP);
            } else {
                state.crew.asleep.push(me.clone());
                drop(state);
                thread::park();
            }
        }
    }

    /// Runs a command, then one of those that it made ready, and so on.
    fn run_chain(&'static self, mut next: Option<Claim>) {
        while let Some(claim) = next.take() {
            let mut ready = claim.run().into_iter();
            // Other queues get their turn if no thread is free for them.
            if self.shuffle.is_none() && !self.is_short_handed() {
                next = ready.next().and_then(|event| event.claim());
            }
            self.offer(ready, Urgency::Now);
        }
    }

    fn is_short_handed(&self) -> bool {
        let state = self.state.lock();
        !state.ready.is_empty() && state.crew.lookout.is_none()
    }
}
