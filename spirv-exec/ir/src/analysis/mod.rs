//! Facts about a function. None of these changes it.

mod address_form;
mod contention;
mod linear;
mod liveness;
mod order;
mod packs;
mod provenance;
mod rarity;
mod schedule;
mod shape;
mod steering;
mod walks;

pub use address_form::{AddressForm, Term};
pub use contention::has_spin_lock;
pub use linear::{Linear, Rule};
pub use liveness::Liveness;
pub use order::{BlockOrder, Loop, LoopId, Node, Position};
pub use packs::{Packs, Tuple, incoming_tuple, operand_tuples};
pub use provenance::{Origin, origins};
pub use rarity::{is_rare, rare_blocks};
pub use schedule::{Schedule, Stop};
pub use shape::{Lanes, Shape, Shapes, Tile};
pub use steering::steering_parameters;
pub use walks::{LoopBody, is_scattered};
