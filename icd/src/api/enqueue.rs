//! What all `clEnqueue*` calls share: the wait list, and the event that they return.

use super::prelude::*;
use crate::runtime::event::{Event, EventList};
use crate::runtime::launch::Launch;
use crate::runtime::queue::Command;
use crate::runtime::transfer::Transfer;
use crate::tools::timeline::Span;
use crate::tools::trace::{self, Output};

/// The three parameters that end every command.
pub struct Events {
    pub wait_list: List<cl_event>,
    pub event: Out<cl_event>,
}

impl Events {
    pub unsafe fn new(count: cl_uint, wait_list: *const cl_event, event: *mut cl_event) -> Self {
        // SAFETY: the call's promise.
        unsafe { Self { wait_list: List::new(count, wait_list), event: Out::new(event) } }
    }
}

/// A command whose queue and wait list have been checked.
pub struct Enqueue<'a> {
    queue: &'a Arc<Queue>,
    command: Command,
    event: Option<Out<cl_event>>,
    span: Option<Box<Span>>,
}

impl<'a> Enqueue<'a> {
    pub fn new(queue: &'a Arc<Queue>, command_type: cl_command_type, events: Events) -> Result<Self> {
        let awaited = |&handle| {
            handle::get_in::<Event>(handle, &queue.context).map_err(|error| match error.code {
                CL_INVALID_EVENT => Error::new(CL_INVALID_EVENT_WAIT_LIST, error.reason),
                _ => error,
            })
        };
        let handles = events.wait_list.optional("event_wait_list", CL_INVALID_EVENT_WAIT_LIST)?;
        let wait_list = handles.iter().map(awaited).collect::<Result<_>>()?;
        Ok(Self::after(queue, command_type, wait_list, Some(events.event)))
    }

    /// For the calls of OpenCL 1.0 that lack a wait list or an event.
    pub fn after(
        queue: &'a Arc<Queue>,
        command_type: cl_command_type,
        wait_list: EventList,
        event: Option<Out<cl_event>>,
    ) -> Self {
        let wants_event = event.as_ref().is_some_and(|event| !event.is_null());
        let command =
            Command { command_type, wait_list, is_tiny: false, is_blocking: false, wants_event, launches: None };
        Self { queue, command, event, span: Span::new(queue, command_type) }
    }

    pub fn blocking(mut self, blocking: cl_bool) -> Self {
        self.command.is_blocking = blocking != CL_FALSE;
        self
    }

    /// Says more of the command on the timeline, if one is being written.
    pub fn describe(mut self, describe: impl FnOnce(&mut Span)) -> Self {
        if let Some(span) = &mut self.span {
            describe(span);
        }
        self
    }

    pub fn launch(mut self, mut launch: Launch) -> Result<()> {
        if let Some(target) = &mut launch.checked {
            self.command.launches = Some(Box::new(target.enqueue(|own| self.queue.take_place(&self.command, own))));
        }
        self.run(launch.is_tiny(), move || launch.run())
    }

    /// See [`Command::is_tiny`].
    pub fn run(mut self, is_tiny: bool, mut work: impl FnMut() -> Result<()> + Send + 'static) -> Result<()> {
        self.command.is_tiny = is_tiny;
        let work = move || match &mut self.span {
            Some(span) => span.run(&mut work),
            None => work(),
        };
        if let (Some(event), Some(out)) = (self.queue.submit(self.command, work)?, self.event) {
            let handle = handle::retain(event);
            out.set(handle);
            trace::note(Output::Handle(handle));
        }
        Ok(())
    }

    pub fn transfer(self, transfer: Transfer) -> Result<()> {
        let engine = self.queue.context.device.engine.clone();
        self.describe(|span| span.details["bytes"] = transfer.bytes().into()).run(transfer.is_tiny(), move || {
            transfer.run(&engine);
            Ok(())
        })
    }

    /// A command with nothing to do but take its place in the order, and keep its objects alive until then.
    pub fn hold(self, objects: impl Send + 'static) -> Result<()> {
        self.step(move || {
            let _alive = &objects;
        })
    }

    /// A command that takes no time and cannot fail.
    pub fn step(self, work: impl Fn() + Send + 'static) -> Result<()> {
        self.run(true, move || {
            work();
            Ok(())
        })
    }
}
