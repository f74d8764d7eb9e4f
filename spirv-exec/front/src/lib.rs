//! Reads, links and prepares device code with LLVM.
pub mod builtins;
