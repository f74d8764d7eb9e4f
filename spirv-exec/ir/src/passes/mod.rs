//! Changes to a kernel that keep its meaning.

mod dead_code;
mod interleave;
mod keep;
mod spaces;
mod split_barriers;
mod wide_indices;

pub use dead_code::remove_dead_code;
pub use interleave::{interleavable, spread_offsets};
pub use keep::keep_loop_values;
pub use spaces::infer_spaces;
pub use split_barriers::{ends_in_barrier, split_at_barriers};
pub use wide_indices::widen_indices;
