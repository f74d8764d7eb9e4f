//! Changes to a kernel that keep its meaning.

mod batch_chains;
mod contract;
mod dead_code;
mod dissolve_groups;
mod interleave;
mod keep;
mod merge_accesses;
mod outline_walks;
mod pack_words;
mod spaces;
mod split_barriers;
mod unroll_walks;
mod wide_indices;

pub use batch_chains::batch_chains;
pub use contract::contract;
pub use dead_code::remove_dead_code;
pub use dissolve_groups::dissolve_groups;
pub use interleave::{interleavable, spread_offsets};
pub use keep::keep_loop_values;
pub use merge_accesses::merge_accesses;
pub use outline_walks::outline_a_walk;
pub use pack_words::pack_words;
pub use spaces::infer_spaces;
pub use split_barriers::{ends_in_barrier, split_at_barriers};
pub use unroll_walks::unroll_walks;
pub use wide_indices::widen_indices;
