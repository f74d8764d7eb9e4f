//! Command queues: they turn their order into dependencies between events.

use super::context::Context;
use super::courier;
use super::event::{Event, EventList};
use super::scheduler::Urgency;
use super::system;
use crate::error::{Error, Result};
use crate::handle::{Identity, object};
use crate::tools::check;
use opencl_sys::*;
use parking_lot::Mutex;
use softwarp_checker::{Past, QueueOrder};
use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Queue {
    pub identity: Identity,
    pub context: Arc<Context>,
    /// As the application gave them.
    pub properties: Vec<cl_queue_properties>,
    /// The courier's number for the last callback of any of its commands.
    pub(super) last_call: AtomicU64,
    flags: AtomicU64,
    pending: Mutex<Pending>,
    /// Kept only under the checker.
    order: Mutex<QueueOrder>,
}

object!(Queue, "command queue", CL_INVALID_COMMAND_QUEUE, |queue| Some(&queue.context));

/// The commands that have not ended, less those that another of them waits for.
#[derive(Default)]
struct Pending {
    /// What every later command must follow. In an in-order queue, that is the last command.
    barrier: Option<Arc<Event>>,
    /// By serial number.
    unordered: BTreeMap<u64, Arc<Event>>,
    /// The failure of a command's own work, until a call has reported it.
    fault: Option<Error>,
}

/// Everything about a command but its work.
pub struct Command {
    pub command_type: cl_command_type,
    pub wait_list: EventList,
    /// The work is short, cannot block and calls no application code.
    pub is_tiny: bool,
    pub is_blocking: bool,
    pub wants_event: bool,
    /// What [`Queue::take_place`] gave, if it has been asked already.
    pub launches: Option<Box<Past>>,
}

/// How a command relates to the others of its queue.
#[derive(Clone, Copy)]
struct Order {
    follows_all: bool,
    precedes_all: bool,
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        flags: cl_command_queue_properties,
        properties: Vec<cl_queue_properties>,
    ) -> Arc<Self> {
        let (identity, last_call, pending, order) = Default::default();
        let queue =
            Arc::new(Self { identity, context, properties, last_call, flags: AtomicU64::new(flags), pending, order });
        check::checker().into_iter().for_each(|checker| checker.order.add_queue());
        queue.context.add_queue(&queue);
        queue
    }

    pub fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Relaxed)
    }

    pub fn set_flags(&self, flags: cl_command_queue_properties) {
        self.drain();
        self.flags.store(flags, Relaxed);
    }

    /// The time, or 0 if the queue is not profiled.
    pub(super) fn timestamp(&self) -> u64 {
        if self.flags() & CL_QUEUE_PROFILING_ENABLE != 0 { system::now() } else { 0 }
    }

    fn order_of(&self, command: &Command) -> Order {
        let in_order = self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let synchronizes = matches!(command.command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        Order {
            follows_all: in_order || (synchronizes && command.wait_list.is_empty()),
            precedes_all: in_order || command.command_type == CL_COMMAND_BARRIER,
        }
    }

    /// For the checker: the launches that will have ended with a new command, which is the launch `own` or none.
    pub fn take_place(&self, command: &Command, own: Past) -> Past {
        let (order, Some(checker)) = (self.order_of(command), check::checker()) else { return own };
        if !order.follows_all {
            checker.order.allow_overlap();
        }
        let awaited = command.wait_list.iter().map(|event| event.past.get().map_or(Past::USER_EVENT, |past| **past));
        let awaited = awaited.fold(own.with(checker.order.seen()), Past::with);
        self.order.lock().add(awaited, order.follows_all, order.precedes_all)
    }

    /// Enqueues a command, and returns its event if that is wanted.
    pub fn submit(
        self: &Arc<Self>,
        mut command: Command,
        work: impl FnMut() -> Result<()> + Send + 'static,
    ) -> Result<Option<Arc<Event>>> {
        let checked = check::checker().map(|checker| {
            let past = command.launches.take().unwrap_or_else(|| Box::new(self.take_place(&command, Past::default())));
            (checker, past, command.is_blocking)
        });
        let event = self.run_or_defer(command, work)?;
        if let Some((checker, past, is_blocking)) = checked {
            if is_blocking {
                checker.order.see(*past);
            }
            event.iter().for_each(|event| drop(event.past.set(past.clone())));
        }
        Ok(event)
    }

    /// A tiny command with nothing to wait for runs here and now, and allocates nothing.
    fn run_or_defer(
        self: &Arc<Self>,
        command: Command,
        mut work: impl FnMut() -> Result<()> + Send + 'static,
    ) -> Result<Option<Arc<Event>>> {
        let order = self.order_of(&command);
        let Command { command_type, is_blocking, wants_event, .. } = command;
        let is_free = command.is_tiny
            && self.context.device.scheduler.lets_callers_run()
            && command.wait_list.iter().all(|event| event.status() == CL_COMPLETE);
        let pending = self.pending.lock();
        if !(is_free && pending.admits(order)) {
            drop(pending);
            return self.defer(Event::queued(self, command_type, Box::new(work)), command, order);
        }
        // The lock keeps the commands of other threads behind this one.
        let start = self.timestamp();
        let result = work();
        let times = [start, start, start, self.timestamp()];
        let has_fault = pending.fault.is_some() || result.is_err();
        drop(pending);
        if let Err(error) = &result {
            self.record_fault(error);
        }
        if is_blocking && has_fault {
            self.take_fault()?;
        }
        Ok(wants_event.then(|| Event::ended(self, command_type, times, result)))
    }

    fn defer(&self, event: Arc<Event>, command: Command, order: Order) -> Result<Option<Arc<Event>>> {
        let scheduler = self.context.device.scheduler;
        let mut dependencies = command.wait_list;
        self.pending.lock().add(&event, order, &mut dependencies);
        let runs_it_itself = command.is_blocking && scheduler.lets_callers_run();
        if event.follow(dependencies) && !runs_it_itself {
            scheduler.offer([event.clone()], Urgency::Soon);
        }
        if command.is_blocking {
            event.wait()?;
            self.take_fault()?;
        }
        Ok(command.wants_event.then_some(event))
    }

    pub fn flush(&self) {
        if !self.pending.lock().admits(Order { follows_all: true, precedes_all: false }) {
            self.context.device.scheduler.flush();
        }
    }

    /// Waits for every command enqueued so far.
    pub fn drain(&self) {
        let checked = check::checker().map(|checker| (checker, self.order.lock().all));
        let pending = self.pending.lock();
        let events: EventList = pending.barrier.iter().chain(pending.unordered.values()).cloned().collect();
        drop(pending);
        events.iter().for_each(Event::help);
        events.iter().for_each(|event| event.sleep());
        checked.into_iter().for_each(|(checker, past)| checker.order.see(past));
    }

    /// Also reports a command that failed, so that its missing results are not mistaken for real ones.
    pub fn finish(&self) -> Result<()> {
        self.drain();
        courier::settle(self.last_call.load(Relaxed));
        self.take_fault()
    }

    pub(super) fn retire(&self, event: &Arc<Event>) {
        let mut pending = self.pending.lock();
        pending.barrier.take_if(|barrier| Arc::ptr_eq(barrier, event));
        pending.unordered.remove(&event.ticket.serial);
    }

    pub(super) fn record_fault(&self, error: &Error) {
        log::warn!("a command failed: {error}");
        self.pending.lock().fault.get_or_insert_with(|| error.clone());
        self.context.report("a command failed", error);
    }

    pub(super) fn forget_fault(&self) {
        self.pending.lock().fault = None;
    }

    fn take_fault(&self) -> Result<()> {
        let Some(fault) = self.pending.lock().fault.take() else { return Ok(()) };
        Err(Error::new(CL_OUT_OF_RESOURCES, format!("a command of this queue failed: {}", fault.reason)))
    }
}

impl Pending {
    /// Whether a new command would have none of these to wait for.
    fn admits(&self, order: Order) -> bool {
        self.barrier.as_ref().is_none_or(|barrier| barrier.has_ended())
            && (!order.follows_all || self.unordered.is_empty())
    }

    /// Adds a command, and to `dependencies` those that it must follow.
    fn add(&mut self, event: &Arc<Event>, order: Order, dependencies: &mut EventList) {
        let barrier = if order.precedes_all { self.barrier.replace(event.clone()) } else { self.barrier.clone() };
        let unordered = if order.follows_all { mem::take(&mut self.unordered) } else { BTreeMap::new() };
        dependencies.extend(barrier.into_iter().chain(unordered.into_values()).filter(|event| !event.has_ended()));
        if !order.precedes_all {
            self.unordered.insert(event.ticket.serial, event.clone());
        }
    }
}
