//! The files of `softwarp trace`. An API puts its calls into words, and the timeline follows commands as a tool.
#![forbid(unsafe_code)]

mod call_log;
mod output;
mod timeline;

pub use call_log::CallLog;
pub use timeline::{Names, Timeline, Vocabulary};
