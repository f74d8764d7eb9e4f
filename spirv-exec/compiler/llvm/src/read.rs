//! Reading, checking and linking modules. Errors are returned, where the C interface would print or die of them.

use crate::ffi::{take_error, take_message};
use crate::{Context, Module};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::{LLVMDiagnosticSeverity, core::*, error::LLVMErrorRef, linker::LLVMLinkModules2, prelude::*};
use rustc_hash::FxHashSet;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

type Reader = unsafe extern "C" fn(LLVMContextRef, *const c_char, usize, *mut LLVMModuleRef) -> LLVMErrorRef;

unsafe extern "C" {
    fn softwarp_open_bitcode(_: LLVMContextRef, _: *const c_char, _: usize, _: *mut LLVMModuleRef) -> LLVMErrorRef;
    fn softwarp_parse_assembly(_: LLVMContextRef, _: *const c_char, _: usize, _: *mut LLVMModuleRef) -> LLVMErrorRef;
    fn softwarp_load_body(function: LLVMValueRef) -> LLVMErrorRef;
    fn softwarp_finish_loading(module: LLVMModuleRef, drop_unread: bool) -> LLVMErrorRef;
    fn softwarp_verify(module: LLVMModuleRef) -> LLVMErrorRef;
}

impl<'c> Module<'c> {
    fn read(context: &'c Context, bytes: &[u8], reader: Reader) -> Result<Self, String> {
        let mut raw = null_mut();
        let outcome = take_error(ffi!(reader(context.0, bytes.as_ptr().cast(), bytes.len(), &mut raw)));
        let module = (!raw.is_null()).then(|| Self::own(context, raw));
        outcome.map(|()| module.expect("a reader gives a module or an error"))
    }

    /// Does not verify the module.
    pub fn from_bitcode(context: &'c Context, bytes: &[u8]) -> Result<Self, String> {
        let mut module = Self::read(context, bytes, softwarp_open_bitcode)?;
        take_error(ffi!(softwarp_finish_loading(module.raw_mut(), false)))?;
        Ok(module)
    }

    /// Reads only the bodies that one function reaches. The other functions become declarations.
    pub fn from_bitcode_for(context: &'c Context, bytes: &[u8], root: &str) -> Result<Self, String> {
        let mut module = Self::read(context, bytes, softwarp_open_bitcode)?;
        let mut pending = Vec::from_iter(module.function(root));
        let mut seen = FxHashSet::from_iter(pending.clone());
        while let Some(function) = pending.pop() {
            take_error(ffi!(softwarp_load_body(function.raw())))?;
            let callees = function.calls().map(|(_, callee)| callee);
            pending.extend(callees.filter(|&callee| callee.is_function() && seen.insert(callee)));
        }
        take_error(ffi!(softwarp_finish_loading(module.raw_mut(), true)))?;
        Ok(module)
    }

    /// Reads no body: linking the module into another reads those that are needed there.
    pub fn from_bitcode_lazily(context: &'c Context, bytes: &'static [u8]) -> Result<Self, String> {
        Self::read(context, bytes, softwarp_open_bitcode)
    }

    /// Does not verify the module.
    pub fn from_assembly(context: &'c Context, mut text: String) -> Result<Self, String> {
        text.push('\0');
        Self::read(context, &text.as_bytes()[..text.len() - 1], softwarp_parse_assembly)
    }

    pub fn context(&self) -> &'c Context {
        self.context
    }

    pub fn verify(&self) -> Result<(), String> {
        let mut message = null_mut();
        let is_broken =
            ffi!(LLVMVerifyModule(self.raw, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message));
        let problems = take_message(message);
        if is_broken != 0 { Err(problems) } else { Ok(()) }
    }

    /// As [`Self::verify`], but debug information that is outdated or broken is dropped.
    pub fn verify_leniently(&mut self) -> Result<(), String> {
        take_error(ffi!(softwarp_verify(self.raw_mut())))
    }

    pub fn link(&mut self, other: Module<'c>) -> Result<(), String> {
        extern "C" fn collect(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
            if matches!(ffi!(LLVMGetDiagInfoSeverity(diagnostic)), LLVMDiagnosticSeverity::LLVMDSError) {
                // SAFETY: this is the string below, and the handler is removed before that is read.
                let errors = unsafe { &mut *errors.cast::<String>() };
                *errors += &take_message(ffi!(LLVMGetDiagInfoDescription(diagnostic)));
            }
        }
        let (context, mut errors) = (self.context.0, String::new());
        assert_eq!(context, other.context.0, "modules of two contexts were linked");
        // The linker frees the module.
        let mut other = std::mem::ManuallyDrop::new(other);
        drop(std::mem::take(&mut other.erased));
        ffi!(LLVMContextSetDiagnosticHandler(context, Some(collect), (&raw mut errors).cast()));
        let failed = ffi!(LLVMLinkModules2(self.raw_mut(), other.raw));
        ffi!(LLVMContextSetDiagnosticHandler(context, None, null_mut()));
        if failed != 0 { Err(errors) } else { Ok(()) }
    }
}
