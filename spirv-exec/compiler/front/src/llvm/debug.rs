//! Makes debug information.

use super::{ModuleExt, Value, ffi};
use inkwell::llvm_sys::debuginfo::*;
use inkwell::module::Module;
use std::ptr::null_mut;

/// Puts each instruction that has no place in the source at line 0 of its function, which inlining then remembers.
pub fn name_functions(module: &Module) {
    let builder = ffi!(LLVMCreateDIBuilder(module.raw()));
    let file = ffi!(LLVMDIBuilderCreateFile(builder, c"".as_ptr(), 0, c"".as_ptr(), 0));
    let signature = ffi!(LLVMDIBuilderCreateSubroutineType(builder, file, null_mut(), 0, 0));
    let (language, lines_only) = (
        LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageOpenCL,
        LLVMDWARFEmissionKind::LLVMDWARFEmissionKindLineTablesOnly,
    );
    let none = c"".as_ptr();
    // The verifier wants a name for the unit's file, which no report shows.
    let unit_file = ffi!(LLVMDIBuilderCreateFile(builder, c"unit".as_ptr(), 4, none, 0));
    ffi!(LLVMDIBuilderCreateCompileUnit(
        builder, language, unit_file, none, 0, 0, none, 0, 0, none, 0, lines_only, 0, 0, 0, none, 0, none, 0
    ));
    for function in module.defined_functions().filter(|function| ffi!(LLVMGetSubprogram(function.0)).is_null()) {
        let name = function.name();
        let (name, length) = (name.as_ptr().cast(), name.len());
        let scope =
            ffi!(LLVMDIBuilderCreateFunction(builder, file, name, length, none, 0, file, 0, signature, 1, 1, 0, 0, 0));
        ffi!(LLVMSetSubprogram(function.0, scope));
        let location = ffi!(LLVMDIBuilderCreateDebugLocation(function.context(), 0, 0, scope, null_mut()));
        function.instructions().for_each(|Value(instruction)| ffi!(LLVMInstructionSetDebugLoc(instruction, location)));
    }
    ffi!(LLVMDIBuilderFinalize(builder));
    ffi!(LLVMDisposeDIBuilder(builder));
}
