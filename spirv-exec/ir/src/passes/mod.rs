//! Changes that keep a function's meaning, and bring it into the form that the analyses expect. Each says whether it
//! changed anything.

mod dead_code;
mod keep;
mod mark_waits;
mod wide_indices;

pub use dead_code::remove_dead_code;
pub use keep::keep_loop_values;
pub use mark_waits::mark_waits;
pub use wide_indices::widen_indices;
