//! Widens the kernel IR into LLVM vector code.
#![forbid(unsafe_code)]

use softwarp_abi::variant::{Plan, Variant};
use softwarp_ir::Kernel;

/// The LLVM passes that emitted code expects before instruction selection.
pub const CLEANUP_PASSES: &str = "function(mem2reg,early-cse,sccp,instsimplify,simplifycfg,adce)";

/// A module of LLVM assembly that defines the entry point, without a target triple or data layout.
pub struct Emitted {
    pub assembly: String,
    pub plan: Plan,
}

/// `sees_local_size` says that the kernel asked for a local id or size whose answer was folded before the lift.
pub fn emit(_kernel: Kernel, _variant: &Variant, _sees_local_size: bool) -> Emitted {
    unimplemented!()
}
