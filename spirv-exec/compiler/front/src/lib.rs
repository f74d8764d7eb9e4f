//! Reads OpenCL C, SPIR and SPIR-V into LLVM modules, links them, and prepares one kernel for the lifter.

mod build;
pub mod builtins;
mod failure;
mod link;
mod llvm;
mod normalize;
mod options;
mod prepare;
mod source;
mod wide_products;
mod words;

pub use build::{build, examine};
pub use llvm::promote_variables_of_long_functions;
pub use llvm::{initialize, parse_assembly};
pub use prepare::{Marked, Prepared, prepare, prepare_unoptimized};
pub use wide_products::hide_factors_of_wide_products;
