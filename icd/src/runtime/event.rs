//! Events. The event of a command is also its node in the graph of dependencies, and holds its work.
//!
//! A command is `CL_QUEUED` while it has unfinished dependencies, and `CL_SUBMITTED` once it is ready. Whoever then
//! claims it runs it: a thread of the scheduler, or an application thread that waits for it.

use super::context::Context;
use super::courier;
use super::queue::Queue;
use super::scheduler::{Scheduler, Ticket, Urgency};
use crate::error::{Error, Result, ensure};
use crate::handle::{Identity, object};
use crate::tools::check;
use opencl_sys::*;
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use softwarp_checker::Past;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};

pub type EventList = SmallVec<[Arc<Event>; 2]>;
pub(super) type Work = Box<dyn FnMut() -> Result<()> + Send>;
type Callback = Box<dyn FnOnce(&Arc<Event>, cl_int) + Send>;

/// When a command was queued, submitted, started and ended.
pub type Times = [u64; 4];

pub struct Event {
    pub identity: Identity,
    pub command_type: cl_command_type,
    /// Under the checker, the launches that have ended when it has.
    pub past: OnceLock<Box<Past>>,
    pub(super) ticket: Ticket,
    origin: Origin,
    /// Written under the lock of `state`.
    status: AtomicI32,
    state: Mutex<State>,
}

object!(Event, "event", CL_INVALID_EVENT, |event| Some(event.context()));

enum Origin {
    User(Arc<Context>),
    Command(Arc<Queue>),
}

#[derive(Default)]
struct State {
    /// Taken by the thread that claims the command.
    work: Option<Work>,
    /// What it waits for, the earliest last.
    dependencies: EventList,
    unfinished: usize,
    dependents: EventList,
    /// Its own failure, or that of a dependency.
    failure: Option<Box<Error>>,
    /// Each with the status that it waits for.
    callbacks: Vec<(cl_int, Callback)>,
    /// The courier's number for the last callback that it was given.
    last_call: u64,
    sleepers: Vec<Thread>,
    times: Times,
}

/// The right to run a ready command.
pub(super) struct Claim {
    event: Arc<Event>,
    work: Work,
}

impl Event {
    fn new(origin: Origin, command_type: cl_command_type, ticket: Ticket, status: cl_int, state: State) -> Arc<Self> {
        let (status, state) = (AtomicI32::new(status), Mutex::new(state));
        Arc::new(Self {
            identity: Identity::default(),
            command_type,
            past: OnceLock::new(),
            ticket,
            origin,
            status,
            state,
        })
    }

    pub fn user(context: Arc<Context>) -> Arc<Self> {
        let state = State { unfinished: 1, ..State::default() };
        Self::new(Origin::User(context), CL_COMMAND_USER, Ticket::default(), CL_SUBMITTED, state)
    }

    /// The event of a command that has already run.
    pub(super) fn ended(
        queue: &Arc<Queue>,
        command_type: cl_command_type,
        times: Times,
        result: Result<()>,
    ) -> Arc<Self> {
        let failure = result.err().map(Box::new);
        let status = failure.as_ref().map_or(CL_COMPLETE, |error| error.code);
        let state = State { failure, times, ..State::default() };
        Self::new(Origin::Command(queue.clone()), command_type, Ticket::default(), status, state)
    }

    /// The event of a command that cannot become ready before [`Self::follow`].
    pub(super) fn queued(queue: &Arc<Queue>, command_type: cl_command_type, work: Work) -> Arc<Self> {
        let state = State { work: Some(work), unfinished: 1, times: [queue.timestamp(); 4], ..State::default() };
        let ticket = queue.context.device.scheduler.ticket();
        Self::new(Origin::Command(queue.clone()), command_type, ticket, CL_QUEUED, state)
    }

    /// Makes a new command wait for others, and says whether it is ready already.
    pub(super) fn follow(self: &Arc<Self>, dependencies: EventList) -> bool {
        {
            let mut state = self.state.lock();
            state.unfinished += dependencies.len();
            state.dependencies = dependencies.iter().rev().cloned().collect();
        }
        for dependency in dependencies {
            let mut state = dependency.state.lock();
            if dependency.has_ended() {
                let failure = state.failure.clone();
                drop(state);
                self.dependency_ended(failure.as_deref());
            } else {
                state.dependents.push(self.clone());
            }
        }
        self.dependency_ended(None)
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.origin {
            Origin::User(context) => context,
            Origin::Command(queue) => &queue.context,
        }
    }

    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.origin {
            Origin::User(_) => None,
            Origin::Command(queue) => Some(queue),
        }
    }

    fn scheduler(&self) -> &'static Scheduler {
        self.context().device.scheduler
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }

    /// The status, for an application that may go on asking without ever flushing.
    pub fn poll(&self) -> cl_int {
        if self.status() > CL_RUNNING {
            self.scheduler().flush();
        }
        self.observe()
    }

    /// The status, as the application is told it.
    pub fn observe(&self) -> cl_int {
        let status = self.status();
        if status <= CL_COMPLETE {
            check::note_seen(self);
        }
        status
    }

    pub(super) fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub fn times(&self) -> Times {
        self.state.lock().times
    }

    /// Calls back once the status has been reached, which may be now.
    pub fn on_status(self: &Arc<Self>, wanted: cl_int, callback: impl FnOnce(&Arc<Self>, cl_int) + Send + 'static) {
        let mut state = self.state.lock();
        state.callbacks.push((wanted, Box::new(callback)));
        self.post_callbacks(&mut state);
    }

    /// Ends a user event.
    pub fn set_status(self: &Arc<Self>, status: cl_int) -> Result<()> {
        let first = mem::take(&mut self.state.lock().unfinished) == 1;
        ensure!(first, CL_INVALID_OPERATION, "the status of a user event can be set only once");
        let failure = (status < 0).then(|| Error::new(status, "the application ended a user event with this status"));
        check::checker().into_iter().for_each(|checker| checker.order.set_user_event());
        self.scheduler().offer(self.end(failure), Urgency::Now);
        self.settle();
        Ok(())
    }

    /// Blocks until the event has ended. Rather than sleep, the thread runs the commands that it waits for.
    pub fn wait(self: &Arc<Self>) -> Result<()> {
        if !self.has_ended() {
            self.help();
            self.sleep();
        }
        self.settle();
        if self.observe() == CL_COMPLETE {
            return Ok(());
        }
        let cause = self.state.lock().failure.clone().expect("a negative status comes with its failure");
        if let Some(queue) = self.queue() {
            queue.forget_fault();
        }
        Err(match cause.code {
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => *cause,
            _ => dependency_failure(&cause),
        })
    }

    /// Runs this command and what it depends on, until one of them is in other hands. Unrelated commands are left
    /// alone: one of those might never end without the application's help.
    pub(super) fn help(self: &Arc<Self>) {
        let scheduler = self.scheduler();
        let mut path: EventList = smallvec![self.clone()];
        while let Some(event) = path.last().filter(|_| scheduler.lets_callers_run()) {
            if event.has_ended() {
                path.pop();
            } else if let Some(claim) = event.claim() {
                scheduler.start_the_rest();
                scheduler.offer(claim.run(), Urgency::Soon);
            } else if let Some(dependency) = event.earliest_dependency() {
                path.push(dependency);
            } else {
                break;
            }
        }
    }

    pub(super) fn sleep(&self) {
        let mut state = self.state.lock();
        if self.has_ended() {
            return;
        }
        state.sleepers.push(thread::current());
        drop(state);
        self.scheduler().flush();
        while !self.has_ended() {
            thread::park();
        }
    }

    fn earliest_dependency(&self) -> Option<Arc<Self>> {
        let dependencies = &mut self.state.lock().dependencies;
        while dependencies.last()?.has_ended() {
            dependencies.pop();
        }
        dependencies.last().cloned()
    }

    /// Says whether that was the last dependency.
    fn dependency_ended(self: &Arc<Self>, failure: Option<&Error>) -> bool {
        let mut state = self.state.lock();
        if let (None, Some(cause)) = (&state.failure, failure) {
            let is_passed_on = cause.code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            state.failure = Some(Box::new(if is_passed_on { cause.clone() } else { dependency_failure(cause) }));
        }
        state.unfinished -= 1;
        if state.unfinished == 0 {
            state.times[1] = self.timestamp();
            self.advance(&mut state, CL_SUBMITTED);
        }
        state.unfinished == 0
    }

    pub(super) fn claim(self: &Arc<Self>) -> Option<Claim> {
        let mut state = self.state.lock();
        let work = if state.unfinished == 0 { state.work.take()? } else { return None };
        state.times[2] = self.timestamp();
        if state.failure.is_none() {
            self.advance(&mut state, CL_RUNNING);
        }
        Some(Claim { event: self.clone(), work })
    }

    fn timestamp(&self) -> u64 {
        self.queue().map_or(0, |queue| queue.timestamp())
    }

    fn advance(self: &Arc<Self>, state: &mut State, status: cl_int) {
        self.status.store(status, Ordering::Release);
        self.post_callbacks(state);
    }

    /// Gives the courier the callbacks whose status has been reached.
    fn post_callbacks(self: &Arc<Self>, state: &mut State) {
        let status = self.status();
        for (wanted, callback) in state.callbacks.extract_if(.., |(wanted, _)| status <= *wanted) {
            if wanted == CL_COMPLETE {
                check::note_seen(self);
            }
            let event = self.clone();
            state.last_call = courier::post(move || callback(&event, if status < 0 { status } else { wanted }));
            if let Some(queue) = self.queue() {
                queue.last_call.fetch_max(state.last_call, Ordering::Relaxed);
            }
        }
    }

    fn settle(&self) {
        let last_call = self.state.lock().last_call;
        courier::settle(last_call);
    }

    /// Sets the last status, and gives the commands that became ready.
    fn end(self: &Arc<Self>, failure: Option<Error>) -> EventList {
        let status = failure.as_ref().map_or(CL_COMPLETE, |error| error.code);
        let mut state = self.state.lock();
        state.times[3] = self.timestamp();
        state.failure = failure.clone().map(Box::new);
        self.advance(&mut state, status);
        let (mut dependents, sleepers) = (mem::take(&mut state.dependents), mem::take(&mut state.sleepers));
        drop(state);
        if let Some(queue) = self.queue() {
            queue.retire(self);
        }
        sleepers.iter().for_each(Thread::unpark);
        dependents.retain(|dependent| dependent.dependency_ended(failure.as_ref()));
        dependents
    }
}

impl Claim {
    /// Runs the command, unless a dependency failed, and gives the commands that became ready.
    pub(super) fn run(self) -> EventList {
        let Self { event, mut work } = self;
        let mut state = event.state.lock();
        let (dependencies, inherited) = (mem::take(&mut state.dependencies), state.failure.take());
        drop(state);
        drop(dependencies);
        let failure = inherited.map(|error| *error).or_else(|| {
            let result = panic::catch_unwind(AssertUnwindSafe(&mut work));
            let error = result.unwrap_or_else(|panic| Err(Error::from_panic(panic))).err()?;
            event.queue()?.record_fault(&error);
            Some(error)
        });
        // Whoever sees the command end must find its memory objects let go.
        drop(work);
        event.end(failure)
    }
}

fn dependency_failure(cause: &Error) -> Error {
    Error::new(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, format!("an awaited event failed with {cause}"))
}
