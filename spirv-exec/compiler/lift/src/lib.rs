//! Lifts a prepared LLVM module into the kernel IR.
//!
//! Every LLVM value becomes a list of scalars (see [`slots`]).
//! `docs/contributing/primitives.md` says what the module may contain.
#![forbid(unsafe_code)]

mod builder;
mod call;
mod cast;
mod constant;
mod function;
mod instruction;
mod integer;
mod intrinsic;
mod memory;
mod module;
mod real;
mod slots;
mod symbols;
mod transfer;
mod wide;

use module::ModuleLifter;
use softwarp_abi::symbols::Symbols;
use softwarp_ir::Kernel;
use softwarp_llvm::{self as llvm, Module};

/// The LLVM passes that must run last before [`lift`].
pub const REQUIRED_PASSES: &str = "function(lower-switch,fix-irreducible)";

/// Names something that the kernel IR cannot express.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LiftError(String);

type Result<T> = std::result::Result<T, LiftError>;

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(LiftError(format!("the device does not support {what}")))
}

/// Lifts the function named `kernel` and everything that it reaches. The module must pass LLVM's verifier.
pub fn lift(module: &Module, kernel: &str) -> Result<Kernel> {
    ModuleLifter::default().lift(entry(module, kernel)?)
}

/// As [`lift`], with the types and scopes of the source's variables.
pub fn lift_with_symbols(module: &Module, kernel: &str) -> Result<(Kernel, Symbols)> {
    let mut lifter = ModuleLifter::default();
    Ok((lifter.lift(entry(module, kernel)?)?, lifter.symbols()))
}

fn entry<'m>(module: &'m Module, kernel: &str) -> Result<llvm::Value<'m>> {
    let entry = module.function(kernel).filter(|function| !function.is_declaration());
    entry.ok_or_else(|| LiftError(format!("the module defines no kernel `{kernel}`")))
}
