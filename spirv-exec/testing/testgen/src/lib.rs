//! Seeded random OpenCL C kernels, and the differential test that runs them.
//!
//! What a kernel leaves in its buffers is defined and free of races, so each way of running it must leave the same.

mod campaign;
mod case;
mod compare;
mod edges;
mod generate;
mod markup;
mod narrow;
mod oracle;
mod shrink;
mod sweep;
mod tool;
mod types;
mod worker;

pub use campaign::{Campaign, Totals};
pub use case::{CONTENTS, Case, Format, LOCAL_BYTES, Setup};
pub use compare::{Judge, Reference};
pub use generate::{Dialect, generate, generate_for_gpus, generate_idiom};
pub use oracle::Oracle;
pub use shrink::shrink;
pub use sweep::Sweep;
pub use worker::{Verdict, Worker, serve};
