//! Facts about a function. None of these changes it.

mod linear;
mod liveness;
mod order;
mod provenance;
mod schedule;
mod shape;

pub use linear::{Linear, Rule};
pub use liveness::Liveness;
pub use order::{BlockOrder, Loop, LoopId, Node, Position};
pub use provenance::{Origin, origins};
pub use schedule::{Schedule, Stop};
pub use shape::{Lanes, Shape, Shapes, Tile};
