//! Settles that multiply-adds are fused, where the processor can do that. LLVM would otherwise round the product
//! of two constants, and a result would depend on what a variant knows. `llvm.fmuladd` permits either.

use softwarp_llvm::Module;

pub fn fuse_multiply_adds(module: &Module) {
    for function in module.functions().filter(|function| function.is_intrinsic() && !function.name().ends_with("f16")) {
        let Some(fused) = function.name().strip_prefix("llvm.fmuladd.").map(|ty| format!("llvm.fma.{ty}")) else {
            continue;
        };
        match module.function(&fused) {
            Some(fused) => function.replace_and_erase(fused),
            None => function.set_name(&fused),
        }
    }
}
