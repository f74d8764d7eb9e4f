//! Keeps unused parts of LLVM out of the program.
//!
//! Libraries mention these functions on paths that never run here. Their real definitions would bring in twenty
//! targets, an interpreter and Polly, whose constructors run at every start.

macro_rules! leave_out {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            unreachable!(concat!(stringify!($name), " is left out"))
        }
    )*};
}

leave_out! {
    LLVM_InitializeAllAsmParsers LLVM_InitializeAllAsmPrinters LLVM_InitializeAllDisassemblers
    LLVM_InitializeAllTargetInfos LLVM_InitializeAllTargetMCs LLVM_InitializeAllTargets
    LLVM_InitializeNativeAsmParser LLVM_InitializeNativeAsmPrinter LLVM_InitializeNativeDisassembler
    LLVM_InitializeNativeTarget LLVMLinkInInterpreter LLVMLinkInMCJIT _Z18getPollyPluginInfov
}
