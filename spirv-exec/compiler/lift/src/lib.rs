//! Lifts a prepared LLVM module into the kernel IR.
//!
//! Every LLVM value becomes a list of scalars (see [`slots`]).
//! `docs/contributing/primitives.md` says what the module may contain.
#![deny(unsafe_code)]

mod builder;
mod call;
mod cast;
mod constant;
mod function;
mod instruction;
mod integer;
mod intrinsic;
#[allow(unsafe_code)]
mod llvm;
mod memory;
mod module;
mod real;
mod slots;
mod symbols;
mod transfer;
mod wide;

use softwarp_abi::symbols::Symbols;
use softwarp_ir::Kernel;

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
pub fn lift(module: &inkwell::module::Module, kernel: &str) -> Result<Kernel> {
    start(module, kernel).and_then(|(mut lifter, entry)| lifter.lift(entry))
}

/// As [`lift`], with the types and scopes of the source's variables.
pub fn lift_with_symbols(module: &inkwell::module::Module, kernel: &str) -> Result<(Kernel, Symbols)> {
    let (mut lifter, entry) = start(module, kernel)?;
    Ok((lifter.lift(entry)?, lifter.symbols()))
}

fn start<'m>(module: &'m inkwell::module::Module, kernel: &str) -> Result<(module::ModuleLifter<'m>, llvm::Val<'m>)> {
    let module = llvm::Module::borrow(module);
    let entry = module.function(kernel).filter(|function| !function.is_declaration());
    let entry = entry.ok_or_else(|| LiftError(format!("the module defines no kernel `{kernel}`")))?;
    Ok((module::ModuleLifter::new(module), entry))
}
