//! What functions and variables share, and what only variables have.

use crate::{Linkage, Type, Value, ValueKind};
use llvm_sys::{comdat::LLVMSetComdat, core::*};
use std::ffi::CStr;

impl<'m> Value<'m> {
    properties! {
        is_declaration: LLVMIsAGlobalValue => LLVMIsDeclaration -> bool;
        /// A function's signature, or what a variable holds.
        value_type: LLVMIsAGlobalValue => LLVMGlobalGetValueType -> Type<'m>;
        linkage: LLVMIsAGlobalValue => LLVMGetLinkage -> Linkage;
        initializer: LLVMIsAGlobalVariable => LLVMGetInitializer -> Option<Self>;
        is_read_only: LLVMIsAGlobalVariable => LLVMIsGlobalConstant -> bool;
    }

    /// A function, a variable or an alias.
    pub fn is_global(self) -> bool {
        !ffi!(LLVMIsAGlobalValue(self.raw())).is_null()
    }

    pub fn is_function(self) -> bool {
        self.kind() == ValueKind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == ValueKind::LLVMGlobalVariableValueKind
    }

    pub fn set_linkage(self, linkage: Linkage) {
        ffi!(LLVMSetLinkage(checked!(self, LLVMIsAGlobalValue), linkage))
    }

    pub fn internalize(self) {
        self.set_linkage(Linkage::LLVMInternalLinkage);
        ffi!(LLVMSetComdat(checked!(self, LLVMIsAGlobalObject), std::ptr::null_mut()));
    }

    pub fn make_read_only(self) {
        ffi!(LLVMSetGlobalConstant(checked!(self, LLVMIsAGlobalVariable), 1))
    }

    pub fn set_section(self, name: &CStr) {
        ffi!(LLVMSetSection(checked!(self, LLVMIsAGlobalObject), name.as_ptr()))
    }
}
