//! Typed vector instructions, a builder for them, and their text as LLVM assembly. Nothing here knows of work-items.

mod builder;
mod control;
mod instruction;
mod lane_array;
mod mask;
mod operations;
mod print;
mod shuffle;
mod types;

pub use builder::{Builder, Scope, Slot};
pub use instruction::{Cast, Function, Instruction, Intrinsic, Label, Linkage, Manner, Module, Opcode, Promise};
pub use lane_array::LaneArray;
pub use shuffle::SEGMENT_BYTES;
pub use types::{Element, Operand, Ty};
