//! The kernel IR: what one work-item does, in SSA form over scalars, with its analyses and passes.
#![forbid(unsafe_code)]

pub mod analysis;
mod arena;
mod edit;
mod kernel;
mod op;
pub mod passes;
mod source;
mod text;
mod verify;

pub use arena::*;
pub use kernel::*;
pub use op::*;
pub use source::*;
pub use text::ParseError;
pub use verify::{VerifyError, verify};
