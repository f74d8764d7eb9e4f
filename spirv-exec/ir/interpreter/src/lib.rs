//! A lockstep interpreter of the kernel IR: the vectorizer's oracle, and the debugger's core.
//!
//! It shares no analysis with the vectorizer. A [`Program`] is a kernel with a launch, a [`Group`] runs one
//! work-group an instruction at a time, and everything outside is reached through [`Memory`] and [`Host`].
#![forbid(unsafe_code)]

mod arithmetic;
mod environment;
mod execute;
mod frame;
mod group;
mod program;
mod residents;
mod sandbox;
mod spinning;

pub use environment::{Host, Memory, NoServices, Touch, TouchKind};
pub use frame::{Cursor, Frame, Mask};
pub use group::{Fault, Group, Progress, SubGroup};
pub use program::{Launch, Program, WorkItem};
pub use residents::{Pause, Residents};
pub use sandbox::Sandbox;
