//! A module, and the functions and variables in it.

use crate::ffi::{UNNAMED, copy_text, take_buffer, take_message};
use crate::{Context, Type, TypeKind, Value, address_space};
use llvm_sys::{bit_writer::LLVMWriteBitcodeToMemoryBuffer, core::*, prelude::*};
use rustc_hash::FxHashSet;
use std::cell::RefCell;
use std::ffi::{CStr, c_char};

unsafe extern "C" {
    fn softwarp_drop_module_metadata(module: LLVMModuleRef);
}

pub struct Module<'c> {
    pub(crate) raw: LLVMModuleRef,
    pub(crate) context: &'c Context,
    /// The values that were freed while handles may exist. One leaves when LLVM gives out its address again, so a
    /// stale handle is either refused or that of a live value, whose class is checked like any other's.
    pub(crate) erased: RefCell<FxHashSet<LLVMValueRef>>,
    pub(crate) verifies_each_pass: bool,
}

impl<'c> Module<'c> {
    pub fn new(context: &'c Context, name: &CStr) -> Self {
        Self::own(context, ffi!(LLVMModuleCreateWithNameInContext(name.as_ptr(), context.0)))
    }

    pub(crate) fn own(context: &'c Context, raw: LLVMModuleRef) -> Self {
        Self { raw, context, erased: RefCell::default(), verifies_each_pass: false }
    }

    /// The pointer, for a call that may free anything in the module. No handle is left to be stale.
    pub(crate) fn raw_mut(&mut self) -> LLVMModuleRef {
        self.erased.get_mut().clear();
        self.raw
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        take_buffer(ffi!(LLVMWriteBitcodeToMemoryBuffer(self.raw)))
    }

    pub fn triple(&self) -> String {
        let triple = ffi!(CStr::from_ptr(LLVMGetTarget(self.raw)));
        copy_text(triple.as_ptr(), triple.count_bytes())
    }

    pub fn set_target(&mut self, triple: &CStr, data_layout: &CStr) {
        ffi!(LLVMSetTarget(self.raw, triple.as_ptr()));
        ffi!(LLVMSetDataLayout(self.raw, data_layout.as_ptr()));
    }

    /// Drops the named metadata and the module's flags, but keeps debug information.
    pub fn drop_module_metadata(&mut self) {
        ffi!(softwarp_drop_module_metadata(self.raw))
    }

    /// The function that was last given may be erased.
    pub fn functions(&self) -> impl Iterator<Item = Value<'_>> {
        self.list(ffi!(LLVMGetFirstFunction(self.raw)), |function| {
            ffi!(LLVMGetNextFunction(checked!(function, LLVMIsAFunction)))
        })
    }

    pub fn defined_functions(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().filter(|function| !function.is_declaration())
    }

    pub fn kernels(&self) -> impl Iterator<Item = Value<'_>> {
        self.defined_functions().filter(|function| function.is_kernel())
    }

    /// Those of all functions. The one that was last given may be erased.
    pub fn instructions(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().flat_map(Value::instructions)
    }

    /// The variable that was last given may be erased.
    pub fn variables(&self) -> impl Iterator<Item = Value<'_>> {
        self.list(ffi!(LLVMGetFirstGlobal(self.raw)), |variable| {
            ffi!(LLVMGetNextGlobal(checked!(variable, LLVMIsAGlobalVariable)))
        })
    }

    /// The functions, then the variables.
    pub fn symbols(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().chain(self.variables())
    }

    /// Each has what it stands for as its operand.
    pub fn aliases(&self) -> impl Iterator<Item = Value<'_>> {
        self.list(ffi!(LLVMGetFirstGlobalAlias(self.raw)), |alias| {
            ffi!(LLVMGetNextGlobalAlias(checked!(alias, LLVMIsAGlobalAlias)))
        })
    }

    /// Follows a linked list, one element ahead.
    pub(crate) fn list(&self, first: LLVMValueRef, next: fn(Value) -> LLVMValueRef) -> impl Iterator<Item = Value<'_>> {
        std::iter::successors(Value::optional(self, first), move |&value| Value::optional(self, next(value)))
    }

    pub fn function(&self, name: &str) -> Option<Value<'_>> {
        Value::optional(self, ffi!(LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len())))
    }

    /// A function or a variable.
    pub fn symbol(&self, name: &str) -> Option<Value<'_>> {
        let variable = || ffi!(LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len()));
        self.function(name).or_else(|| Value::optional(self, variable()))
    }

    /// The calls of a function, if the module has it.
    pub fn calls_of(&self, name: &str) -> Vec<Value<'_>> {
        self.function(name).map(Value::call_sites).unwrap_or_default()
    }

    /// LLVM adds a number to a name that is taken. The signature may come from another module of the context.
    pub fn add_function(&self, name: &str, signature: Type) -> Value<'_> {
        assert!(matches!(signature.kind(), TypeKind::Function), "a function needs a signature");
        let function = Value::new(self, ffi!(LLVMAddFunction(self.raw, UNNAMED, signature.raw_in(self))));
        function.set_name(name);
        function
    }

    /// The function of this name, which is added if the module lacks it.
    pub fn declare(&self, name: &str, signature: Type) -> Value<'_> {
        self.function(name).unwrap_or_else(|| self.add_function(name, signature))
    }

    /// The address of a new C string in constant memory.
    pub fn add_string(&self, text: &str) -> Value<'_> {
        let bytes = ffi!(LLVMConstStringInContext2(self.context.0, text.as_ptr().cast(), text.len(), 0));
        let variable = ffi!(LLVMAddGlobalInAddressSpace(self.raw, LLVMTypeOf(bytes), UNNAMED, address_space::CONSTANT));
        ffi!(LLVMSetInitializer(variable, bytes));
        let variable = Value::new(self, variable);
        variable.internalize();
        variable.make_read_only();
        variable
    }

    /// Declares an intrinsic that is overloaded on one type.
    pub fn intrinsic(&self, name: &str, ty: Type) -> Value<'_> {
        let id = ffi!(LLVMLookupIntrinsicID(name.as_ptr().cast::<c_char>(), name.len()));
        assert!(id != 0 && ffi!(LLVMIntrinsicIsOverloaded(id)) != 0, "{name} is no overloaded intrinsic");
        Value::new(self, ffi!(LLVMGetIntrinsicDeclaration(self.raw, id, &mut ty.raw_in(self), 1)))
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        Self::own(self.context, ffi!(LLVMCloneModule(self.raw)))
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDisposeModule(self.raw))
    }
}

impl std::fmt::Display for Module<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&take_message(ffi!(LLVMPrintModuleToString(self.raw))))
    }
}
