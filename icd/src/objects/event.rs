//! Events.

use super::context::Context;
use super::queue::Queue;
use crate::error::Error;
use crate::handle::{Identity, Kind, Object, Owner};
use opencl_sys::*;
use softwarp_runtime::{self as runtime, Status};
use std::sync::Arc;

pub type Event = runtime::Event<EventData>;

pub struct EventData {
    pub identity: Identity,
    pub command_type: cl_command_type,
    origin: Origin,
}

enum Origin {
    User(Arc<Context>),
    Command(Arc<Queue>),
}

impl Object for Event {
    fn kind() -> Kind {
        Kind { name: "event", invalid: CL_INVALID_EVENT }
    }

    fn identity(&self) -> &Identity {
        &self.data.identity
    }

    fn title(&self) -> Option<&str> {
        None
    }

    fn owner(&self) -> Option<&dyn Owner> {
        Some(&**self.data.context())
    }
}

impl EventData {
    pub fn user(context: Arc<Context>) -> Self {
        Self { identity: Identity::default(), command_type: CL_COMMAND_USER, origin: Origin::User(context) }
    }

    pub fn command(queue: Arc<Queue>, command_type: cl_command_type) -> Self {
        Self { identity: Identity::default(), command_type, origin: Origin::Command(queue) }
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
}

/// The code of a status that the event has had.
pub fn status_code(event: &Event, status: Status) -> cl_int {
    match status {
        Status::Queued => CL_QUEUED,
        Status::Submitted => CL_SUBMITTED,
        Status::Running => CL_RUNNING,
        Status::Complete => CL_COMPLETE,
        Status::Failed => Error::from(event.failure().expect("a failed event has its failure")).code,
    }
}
