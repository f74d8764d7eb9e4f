//! Lifts a prepared LLVM module into the kernel IR.

/// The LLVM passes that must run last before [`lift`].
pub const REQUIRED_PASSES: &str = "function(lower-switch,fix-irreducible)";

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LiftError(String);

pub fn lift(_module: &inkwell::module::Module, _kernel: &str) -> Result<softwarp_ir::Kernel, LiftError> {
    unimplemented!()
}
