//! Translates SPIR-V into LLVM assembly.
