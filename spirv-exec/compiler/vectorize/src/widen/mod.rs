//! Writes vector code for a function. One work-item is one lane; inactive lanes compute garbage and touch no memory
//! that anyone else can see. After Karrenberg and Hack, "Whole-Function Vectorization" (2011).

mod across_rows;
mod address;
mod arithmetic;
mod atomic;
mod bounds;
mod butterfly;
mod byte_table;
mod call;
mod entry;
mod flow;
mod lanes;
mod leaves;
mod linear;
mod load;
mod mask;
mod narrow_gather;
mod pack;
mod rarely;
mod region;
mod rsqrt;
mod store;
mod sub_group;
mod tally;
mod values;

pub use address::is_dense;
pub use tally::{TALLY_BYTES, Tally, can_tally};
