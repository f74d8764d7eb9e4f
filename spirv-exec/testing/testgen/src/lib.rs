//! Seeded random OpenCL C kernels, and the differential test that runs them.
//!
//! Every kernel is well defined and free of races, so each way of running it must leave the same bytes.

mod case;
mod compare;
mod generate;
mod markup;
mod shrink;
mod worker;

pub use case::{CONTENTS, Case, LOCAL_BYTES, Setup};
pub use compare::Judge;
pub use generate::generate;
pub use shrink::shrink;
pub use worker::{Worker, serve};
