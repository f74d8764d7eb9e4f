//! The objects behind the handles. Their callers in `api` have validated what they pass.

pub mod allocation;
pub mod binary;
pub mod context;
mod courier;
pub mod device;
pub mod event;
pub mod image;
pub mod image_format;
pub mod kernel;
pub mod launch;
pub mod memory;
pub mod program;
pub mod queue;
pub mod sampler;
mod scheduler;
pub mod system;
pub mod transfer;
