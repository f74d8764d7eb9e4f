//! The compiler process.
