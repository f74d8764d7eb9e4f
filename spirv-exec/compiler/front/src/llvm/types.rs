//! Types and their layout.

use super::{TypeKind, Value, ffi};
use inkwell::llvm_sys::{core::*, prelude::*, target::*};
use std::ffi::CStr;

/// SPIR's address spaces.
pub struct Space;

impl Space {
    pub const PRIVATE: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
    pub const GENERIC: u32 = 4;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(super) LLVMTypeRef);

impl Type {
    pub fn kind(self) -> TypeKind {
        ffi!(LLVMGetTypeKind(self.0))
    }

    /// The address space, if this is a pointer.
    pub fn space(self) -> Option<u32> {
        (self.kind() == TypeKind::LLVMPointerTypeKind).then(|| ffi!(LLVMGetPointerAddressSpace(self.0)))
    }

    /// The number of elements, if this is a vector.
    pub fn lanes(self) -> Option<u32> {
        (self.kind() == TypeKind::LLVMVectorTypeKind).then(|| ffi!(LLVMGetVectorSize(self.0)))
    }

    pub fn is_integer(self) -> bool {
        self.kind() == TypeKind::LLVMIntegerTypeKind
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind(), TypeKind::LLVMStructTypeKind | TypeKind::LLVMArrayTypeKind)
    }

    pub fn is_sized(self) -> bool {
        ffi!(LLVMTypeIsSized(self.0)) != 0
    }

    /// Of an array or a vector.
    pub fn element(self) -> Type {
        Type(ffi!(LLVMGetElementType(self.0)))
    }

    /// Of an array.
    pub fn length(self) -> u64 {
        ffi!(LLVMGetArrayLength2(self.0))
    }

    /// Of a struct.
    pub fn fields(self) -> impl Iterator<Item = Type> {
        (0..ffi!(LLVMCountStructElementTypes(self.0))).map(move |i| Type(ffi!(LLVMStructGetTypeAtIndex(self.0, i))))
    }

    /// Whether a struct stands for a union, by the name that clang gave it.
    pub fn is_union(self) -> bool {
        let name = ffi!(LLVMGetStructName(self.0));
        !name.is_null() && ffi!(CStr::from_ptr(name)).to_bytes().starts_with(b"union.")
    }

    /// The element of a vector, else the type itself.
    pub fn scalar(self) -> Type {
        if self.lanes().is_some() { self.element() } else { self }
    }

    pub fn integer_bits(self) -> u32 {
        ffi!(LLVMGetIntTypeWidth(self.0))
    }

    /// Of a function type.
    pub fn result(self) -> Type {
        Type(ffi!(LLVMGetReturnType(self.0)))
    }

    pub fn is_variadic(self) -> bool {
        ffi!(LLVMIsFunctionVarArg(self.0)) != 0
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Type]) -> Type {
        let mut parameters: Vec<_> = parameters.iter().map(|parameter| parameter.0).collect();
        Type(ffi!(LLVMFunctionType(self.0, parameters.as_mut_ptr(), parameters.len() as u32, 0)))
    }

    /// An integer of this type, or a vector of it.
    pub fn constant(self, bits: u64) -> Value {
        let scalar = ffi!(LLVMConstInt(self.scalar().0, bits, 0));
        Value(
            self.lanes()
                .map_or(scalar, |lanes| ffi!(LLVMConstVector(vec![scalar; lanes as usize].as_mut_ptr(), lanes))),
        )
    }

    /// Every bit of an integer, or of a vector of them, is set.
    pub fn minus_one(self) -> Value {
        Value(ffi!(LLVMConstAllOnes(self.0)))
    }

    pub fn zero(self) -> Value {
        Value(ffi!(LLVMConstNull(self.0)))
    }

    /// A vector of this type.
    pub fn times(self, lanes: u32) -> Type {
        Type(ffi!(LLVMVectorType(self.0, lanes)))
    }

    /// A vector as long as this one of another element; for a scalar, that element.
    pub fn with_element(self, element: Type) -> Type {
        self.lanes().map_or(element, |lanes| element.times(lanes))
    }

    pub fn undef(self) -> Value {
        Value(ffi!(LLVMGetUndef(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(ffi!(LLVMGetPoison(self.0)))
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let text = ffi!(LLVMPrintTypeToString(self.0));
        let result = formatter.write_str(&ffi!(CStr::from_ptr(text)).to_string_lossy());
        ffi!(LLVMDisposeMessage(text));
        result
    }
}

#[derive(Clone, Copy)]
pub struct Layout(pub(super) LLVMTargetDataRef);

impl Layout {
    /// With the padding that an array element has.
    pub fn size(self, ty: Type) -> u64 {
        ffi!(LLVMABISizeOfType(self.0, ty.0))
    }

    /// The bytes that a load or a store touches.
    pub fn stored_size(self, ty: Type) -> u64 {
        ffi!(LLVMStoreSizeOfType(self.0, ty.0))
    }

    pub fn alignment(self, ty: Type) -> u32 {
        ffi!(LLVMABIAlignmentOfType(self.0, ty.0))
    }

    /// Where a member of a struct, an array or a vector starts.
    pub fn offset(self, ty: Type, index: u32) -> u64 {
        match ty.kind() {
            TypeKind::LLVMStructTypeKind => ffi!(LLVMOffsetOfElement(self.0, ty.0, index)),
            _ => self.size(ty.element()) * u64::from(index),
        }
    }
}
