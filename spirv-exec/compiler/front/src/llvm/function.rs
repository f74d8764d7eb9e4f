//! Functions, and their attributes and those of calls.

use super::{Type, Value, chain, ffi, text};
use inkwell::llvm_sys::{LLVMCallConv, core::*, prelude::*};
use inkwell::values::FunctionValue;
use std::ffi::{c_char, c_void};

unsafe extern "C" {
    fn softwarp_replace_body(to: LLVMValueRef, from: LLVMValueRef);
    fn softwarp_set_source_name(function: LLVMValueRef, name: *const c_char, size: usize);
    fn softwarp_clone_function(function: LLVMValueRef) -> LLVMValueRef;
    fn softwarp_forget_address(function: LLVMValueRef);
    fn softwarp_inline(
        call: LLVMValueRef,
        state: *mut c_void,
        report: extern "C" fn(*mut c_void, LLVMValueRef),
    ) -> bool;
}

/// What an attribute is about.
#[derive(Clone, Copy)]
pub enum Position {
    Function,
    Result,
    Parameter(usize),
}

impl Position {
    fn index(self) -> u32 {
        match self {
            Position::Function => u32::MAX,
            Position::Result => 0,
            Position::Parameter(index) => index as u32 + 1,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    Flag(&'a str),
    Number(&'a str, u64),
    /// An `i64` that is at least the first and below the second.
    Range(u64, u64),
    /// One that LLVM does not know, with the value `true`.
    Mark(&'a str),
}

impl Attribute<'_> {
    /// Those of a function whose result depends on its operands alone.
    pub const PURE: [Self; 4] =
        [Self::Flag("nounwind"), Self::Flag("willreturn"), Self::Flag("nosync"), Self::Number("memory", 0)];
}

fn attribute_kind(name: &str) -> u32 {
    ffi!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Value {
    pub fn as_function<'c>(self) -> Option<FunctionValue<'c>> {
        ffi!(FunctionValue::new(self.0))
    }

    pub fn parameter(self, index: usize) -> Value {
        Value(ffi!(LLVMGetParam(self.0, index as u32)))
    }

    pub fn parameters(self) -> impl ExactSizeIterator<Item = Value> {
        (0..ffi!(LLVMCountParams(self.0)) as usize).map(move |index| self.parameter(index))
    }

    /// It is safe to erase the instruction that was last given.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        chain(ffi!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock)
            .flat_map(|block| chain(ffi!(LLVMGetFirstInstruction(block)), LLVMGetNextInstruction))
            .map(Value)
    }

    /// The calls that a function makes, each with what it calls.
    pub fn calls(self) -> impl Iterator<Item = (Value, Value)> {
        self.instructions().filter_map(|instruction| Some((instruction, instruction.callee()?)))
    }

    /// The calls of a function.
    pub fn call_sites(self) -> Vec<Value> {
        self.users().filter(|user| user.callee() == Some(self)).collect()
    }

    pub fn is_intrinsic(self) -> bool {
        ffi!(LLVMGetIntrinsicID(self.0)) != 0
    }

    pub fn is_kernel(self) -> bool {
        ffi!(LLVMGetFunctionCallConv(self.0)) == LLVMCallConv::LLVMSPIRKERNELCallConv as u32
    }

    pub fn make_kernel(self) {
        ffi!(LLVMSetFunctionCallConv(self.0, LLVMCallConv::LLVMSPIRKERNELCallConv as u32))
    }

    /// Gives a function and the calls of it C's calling convention.
    pub fn use_c_convention(self) {
        let convention = LLVMCallConv::LLVMCCallConv as u32;
        ffi!(LLVMSetFunctionCallConv(self.0, convention));
        self.call_sites().into_iter().for_each(|call| ffi!(LLVMSetInstructionCallConv(call.0, convention)));
    }

    /// Moves the body of `source` here. The caller replaces the uses of its parameters.
    pub fn replace_body_by(self, source: Value) {
        ffi!(softwarp_replace_body(self.0, source.0))
    }

    /// Renames the function in its debug information.
    pub fn set_source_name(self, name: &str) {
        ffi!(softwarp_set_source_name(self.0, name.as_ptr().cast(), name.len()))
    }

    pub fn clone_function(self) -> Value {
        Value(ffi!(softwarp_clone_function(self.0)))
    }

    /// Replaces the function by null wherever it is not being called.
    pub fn forget_address(self) {
        ffi!(softwarp_forget_address(self.0))
    }

    /// Inlines a call if LLVM can, and appends the calls that this brings in.
    pub fn inline(self, calls: &mut Vec<Value>) -> bool {
        extern "C" fn report(calls: *mut c_void, call: LLVMValueRef) {
            // SAFETY: this is the vector below, which outlives the call.
            unsafe { &mut *calls.cast::<Vec<Value>>() }.push(Value(call));
        }
        ffi!(softwarp_inline(self.0, std::ptr::from_mut(calls).cast(), report))
    }

    /// On a function or a call.
    pub fn add_attribute(self, position: Position, attribute: Attribute) {
        let context = self.context();
        let attribute = ffi!(match attribute {
            Attribute::Flag(name) => LLVMCreateEnumAttribute(context, attribute_kind(name), 0),
            Attribute::Number(name, value) => LLVMCreateEnumAttribute(context, attribute_kind(name), value),
            Attribute::Range(low, high) =>
                LLVMCreateConstantRangeAttribute(context, attribute_kind("range"), 64, &low, &high),
            Attribute::Mark(name) =>
                LLVMCreateStringAttribute(context, name.as_ptr().cast(), name.len() as u32, c"true".as_ptr(), 4),
        });
        let add = if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        ffi!(add(self.0, position.index(), attribute))
    }

    /// From a function or a call.
    pub fn remove_attributes(self, position: Position, names: &[&str]) {
        let remove = if self.is_function() { LLVMRemoveEnumAttributeAtIndex } else { LLVMRemoveCallSiteEnumAttribute };
        names.iter().for_each(|name| ffi!(remove(self.0, position.index(), attribute_kind(name))))
    }

    fn attribute(self, position: Position, name: &str) -> Option<LLVMAttributeRef> {
        let get = if self.is_function() { LLVMGetEnumAttributeAtIndex } else { LLVMGetCallSiteEnumAttribute };
        let attribute = ffi!(get(self.0, position.index(), attribute_kind(name)));
        (!attribute.is_null()).then_some(attribute)
    }

    pub fn has_attribute(self, position: Position, name: &str) -> bool {
        self.attribute(position, name).is_some()
    }

    pub fn number_attribute(self, position: Position, name: &str) -> Option<u64> {
        self.attribute(position, name).map(|attribute| ffi!(LLVMGetEnumAttributeValue(attribute)))
    }

    /// What a parameter points at, if that is passed by value.
    pub fn by_value_type(self, parameter: usize) -> Option<Type> {
        let attribute = self.attribute(Position::Parameter(parameter), "byval")?;
        Some(Type(ffi!(LLVMGetTypeAttributeValue(attribute))))
    }

    pub fn has_mark(self, name: &str) -> bool {
        let index = Position::Function.index();
        let mark = ffi!(LLVMGetStringAttributeAtIndex(self.0, index, name.as_ptr().cast(), name.len() as u32));
        !mark.is_null() && text(|length| ffi!(LLVMGetStringAttributeValue(mark, length))) == "true"
    }
}
