//! Reading, querying and transforming whole modules.

use super::{Layout, Type, Value, chain, check, ffi};
use inkwell::context::Context;
use inkwell::llvm_sys::{core::*, error::LLVMErrorRef, prelude::*, support, target};
use inkwell::module::Module;
use rustc_hash::FxHashSet;
use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};
use std::sync::Once;

type Read = unsafe extern "C" fn(LLVMContextRef, *const c_char, usize, *mut LLVMModuleRef) -> LLVMErrorRef;

unsafe extern "C" {
    fn softwarp_open_bitcode(_: LLVMContextRef, _: *const c_char, _: usize, _: *mut LLVMModuleRef) -> LLVMErrorRef;
    fn softwarp_parse_assembly(_: LLVMContextRef, _: *const c_char, _: usize, _: *mut LLVMModuleRef) -> LLVMErrorRef;
    fn softwarp_load_body(function: LLVMValueRef) -> LLVMErrorRef;
    fn softwarp_finish_loading(module: LLVMModuleRef, drop_unread: bool) -> LLVMErrorRef;
    fn softwarp_verify(module: LLVMModuleRef) -> LLVMErrorRef;
    fn softwarp_erase_target_types(module: LLVMModuleRef);
    fn softwarp_drop_module_metadata(module: LLVMModuleRef);
    fn softwarp_address_base(module: LLVMModuleRef, address: LLVMValueRef, offset: *mut i64) -> LLVMValueRef;
    fn softwarp_promote_variables(function: LLVMValueRef);
    fn softwarp_run_passes(
        _: LLVMModuleRef,
        text: *const c_char,
        size: usize,
        _: Unrolling,
        verify: bool,
    ) -> LLVMErrorRef;
    fn softwarp_integer_facts(module: LLVMModuleRef, integer: LLVMValueRef) -> IntegerFacts;
}

/// The most instructions that a loop may have once it is unrolled.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Unrolling {
    pub size: u32,
    /// For a loop that indexes a private array, which can then live in registers.
    pub size_with_private_array: u32,
}

/// What LLVM can prove of an integer, or of every element of a vector of them.
#[repr(C)]
pub struct IntegerFacts {
    pub leading_zeros: u32,
    pub sign_bits: u32,
    pub is_never_zero: bool,
    pub is_never_minus_one: bool,
}

thread_local!(static VERIFY: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

/// Whether LLVM's verifier runs after each pass on this thread.
pub fn verify_each_pass(verify: bool) {
    VERIFY.set(verify);
}

/// Sets LLVM's global options. Only the first call does anything.
pub fn initialize() {
    const OPTIONS: &[&CStr] = &[
        c"softwarp",
        // The upgrade verifies every module that is read, and ends the process if one is broken.
        c"-disable-auto-upgrade-debug-info",
        // Strength reduction otherwise searches for minutes in a loop with many addresses.
        c"-lsr-complexity-limit=1024",
        // With their defaults, these two searches take most of the time in a kernel of thousands of blocks.
        c"-memdep-block-number-limit=40",
        c"-grow-region-complexity-budget=500",
        // The scheduler compares all pairs of accesses in a stretch of this many.
        c"-dag-maps-huge-region=128",
        // It turns the selections of scalar code into branches, which the data of a kernel makes unpredictable.
        c"-x86-cmov-converter=false",
    ];
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let options: Vec<_> = OPTIONS.iter().map(|option| option.as_ptr()).collect();
        ffi!(support::LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), null()));
    });
}

/// Does most of the work of `mem2reg` in functions so long that its time would grow with the square of their length.
pub fn promote_variables_of_long_functions(module: &Module) {
    const BLOCKS: u32 = 500;
    for function in module.defined_functions().filter(|function| ffi!(LLVMCountBasicBlocks(function.0)) > BLOCKS) {
        ffi!(softwarp_promote_variables(function.0));
    }
}

fn read<'c>(context: &'c Context, bytes: &[u8], reader: Read) -> Result<Module<'c>, String> {
    initialize();
    let mut raw = null_mut();
    let outcome = check(ffi!(reader(context.raw(), bytes.as_ptr().cast(), bytes.len(), &mut raw)));
    let module = (!raw.is_null()).then(|| ffi!(Module::new(raw)));
    outcome.map(|()| module.expect("a reader gives a module or an error"))
}

pub fn read_bitcode<'c>(context: &'c Context, bytes: &[u8]) -> Result<Module<'c>, String> {
    let module = read(context, bytes, softwarp_open_bitcode)?;
    check(ffi!(softwarp_finish_loading(module.as_mut_ptr(), false)))?;
    Ok(module)
}

/// Reads only the bodies of the functions that one function reaches.
pub fn read_bitcode_for<'c>(context: &'c Context, bytes: &[u8], root: &str) -> Result<Module<'c>, String> {
    let module = read(context, bytes, softwarp_open_bitcode)?;
    let mut pending = Vec::from_iter(module.function(root));
    let mut seen = FxHashSet::from_iter(pending.clone());
    while let Some(function) = pending.pop() {
        check(ffi!(softwarp_load_body(function.0)))?;
        pending.extend(function.calls().map(|(_, callee)| callee).filter(|&f| f.is_function() && seen.insert(f)));
    }
    check(ffi!(softwarp_finish_loading(module.as_mut_ptr(), true)))?;
    Ok(module)
}

/// Does not verify the module.
pub fn parse_assembly(context: &Context, mut text: String) -> Result<Module<'_>, String> {
    text.push('\0');
    read(context, &text.as_bytes()[..text.len() - 1], softwarp_parse_assembly)
}

pub trait ModuleExt {
    fn raw(&self) -> LLVMModuleRef;

    /// It is safe to erase the function that was last given.
    fn functions(&self) -> impl Iterator<Item = Value> {
        chain(ffi!(LLVMGetFirstFunction(self.raw())), LLVMGetNextFunction).map(Value)
    }

    fn defined_functions(&self) -> impl Iterator<Item = Value> {
        self.functions().filter(|function| !function.is_declaration())
    }

    fn kernels(&self) -> impl Iterator<Item = Value> {
        self.defined_functions().filter(|function| function.is_kernel())
    }

    fn variables(&self) -> impl Iterator<Item = Value> {
        chain(ffi!(LLVMGetFirstGlobal(self.raw())), LLVMGetNextGlobal).map(Value)
    }

    /// Each with what it stands for as its operand.
    fn aliases(&self) -> impl Iterator<Item = Value> {
        chain(ffi!(LLVMGetFirstGlobalAlias(self.raw())), LLVMGetNextGlobalAlias).map(Value)
    }

    fn function(&self, name: &str) -> Option<Value> {
        Value::new(ffi!(LLVMGetNamedFunctionWithLength(self.raw(), name.as_ptr().cast(), name.len())))
    }

    /// A function or a variable.
    fn symbol(&self, name: &str) -> Option<Value> {
        let variable = || ffi!(LLVMGetNamedGlobalWithLength(self.raw(), name.as_ptr().cast(), name.len()));
        self.function(name).or_else(|| Value::new(variable()))
    }

    /// The calls of a function, if the module has it.
    fn calls_of(&self, name: &str) -> Vec<Value> {
        self.function(name).map(Value::call_sites).unwrap_or_default()
    }

    fn add_unnamed_function(&self, signature: Type) -> Value {
        Value(ffi!(LLVMAddFunction(self.raw(), c"".as_ptr(), signature.0)))
    }

    /// The function of this name, which is declared if the module lacks it.
    fn declare(&self, name: &str, signature: Type) -> Value {
        self.function(name).unwrap_or_else(|| {
            let function = self.add_unnamed_function(signature);
            function.set_name(name);
            function
        })
    }

    /// Declares an intrinsic that is overloaded on one type.
    fn intrinsic(&self, name: &str, ty: Type) -> Value {
        let (id, mut ty) = (ffi!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len())), ty.0);
        Value(ffi!(LLVMGetIntrinsicDeclaration(self.raw(), id, &mut ty, 1)))
    }

    fn integer_facts(&self, integer: Value) -> IntegerFacts {
        ffi!(softwarp_integer_facts(self.raw(), integer.0))
    }

    fn float_type(&self) -> Type {
        Type(ffi!(LLVMFloatTypeInContext(LLVMGetModuleContext(self.raw()))))
    }

    fn named_metadata(&self, name: &CStr) -> Vec<Value> {
        let mut nodes = vec![null_mut(); ffi!(LLVMGetNamedMetadataNumOperands(self.raw(), name.as_ptr())) as usize];
        ffi!(LLVMGetNamedMetadataOperands(self.raw(), name.as_ptr(), nodes.as_mut_ptr()));
        nodes.into_iter().map(Value).collect()
    }

    fn layout(&self) -> Layout {
        Layout(ffi!(target::LLVMGetModuleDataLayout(self.raw())))
    }

    fn set_target(&self, triple: &CStr, layout: &CStr) {
        ffi!(LLVMSetTarget(self.raw(), triple.as_ptr()));
        ffi!(LLVMSetDataLayout(self.raw(), layout.as_ptr()));
    }

    fn pointer_type(&self, space: u32) -> Type {
        Type(ffi!(LLVMPointerTypeInContext(LLVMGetModuleContext(self.raw()), space)))
    }

    fn integer_type(&self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(LLVMGetModuleContext(self.raw()), bits)))
    }

    /// What a constant address starts from, and the bytes that it adds.
    fn address_base(&self, address: Value) -> (Value, i64) {
        let mut offset = 0;
        (Value(ffi!(softwarp_address_base(self.raw(), address.0, &mut offset))), offset)
    }

    /// Runs the verifier. Debug information that is outdated or broken is dropped.
    fn validate(&self) -> Result<(), String> {
        check(ffi!(softwarp_verify(self.raw())))
    }

    /// Turns images, samplers and events into pointers.
    fn erase_target_types(&self) {
        ffi!(softwarp_erase_target_types(self.raw()))
    }

    /// Keeps debug information.
    fn drop_module_metadata(&self) {
        ffi!(softwarp_drop_module_metadata(self.raw()))
    }

    /// Runs a pipeline in the syntax of LLVM's `opt`, with the device's rules for aliasing.
    fn transform_with(&self, passes: &str, unrolling: Unrolling) {
        check(ffi!(softwarp_run_passes(self.raw(), passes.as_ptr().cast(), passes.len(), unrolling, VERIFY.get())))
            .expect("the pipeline is well formed")
    }

    /// Runs one of our own passes.
    fn run<T>(&self, name: &str, pass: impl FnOnce(&Self) -> T) -> T {
        let result = pass(self);
        if VERIFY.get() {
            std::mem::ManuallyDrop::new(ffi!(Module::new(self.raw())))
                .verify()
                .unwrap_or_else(|problems| panic!("the pass `{name}` broke the module: {problems}"));
        }
        result
    }

    fn transform(&self, passes: &str) {
        self.transform_with(passes, Unrolling { size: 0, size_with_private_array: 0 })
    }
}

impl ModuleExt for Module<'_> {
    fn raw(&self) -> LLVMModuleRef {
        self.as_mut_ptr()
    }
}
