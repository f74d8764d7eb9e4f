//! What the checker knows of the device's memory.

pub mod bits;
pub mod raw;
mod region;
mod regions;
mod undo;

pub use region::{Kind, Region, Rights};
pub use regions::{Mapped, Regions};
pub use undo::Undo;

/// Histories and footprints are kept for this many bytes at a time.
pub const PAGE: u64 = 4096;
