//! The half of the profiler that runs in the application. It adds up what instrumented kernels count, and keeps one
//! [`Record`] on disk for each kernel's code in each process.

mod launch;
mod pattern;
mod record;
mod thread;

pub use launch::Profiler;
pub use pattern::Example;
pub use record::{ProfiledKernel, Record, SiteTotals, Step, Totals, Trace};
pub use softwarp_profiler_pass::{Counter, Counts, Line, Memory, Operation, SECTOR_BYTES};
