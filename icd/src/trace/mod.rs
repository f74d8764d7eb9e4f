//! OpenCL's words for the trace and the timeline. With neither chosen, a call pays for one load.

mod calls;
mod decode;
mod files;
mod names;

pub use calls::{Call, Output, note, signature};
pub use decode::{Argument, Value};
pub use files::{is_on, start, write_line};
