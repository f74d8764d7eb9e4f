//! Types, and their sizes in a module's data layout.

use crate::ffi::{FromRaw, take_message};
use crate::{Module, Value};
use llvm_sys::{LLVMTypeKind, core::*, prelude::*, target::*};
use std::ffi::CStr;

/// SPIR's numbers for its address spaces.
pub mod address_space {
    pub const PRIVATE: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
    pub const GENERIC: u32 = 4;
}

/// A type lives as long as its context. The module gives it a size, and takes its constants.
#[derive(Clone, Copy)]
pub struct Type<'m> {
    raw: LLVMTypeRef,
    module: &'m Module<'m>,
}

pub enum TypeKind<'m> {
    Void,
    /// With its bits.
    Integer(u32),
    /// `half`, `float` or `double`, with its bits.
    Real(u32),
    /// With its address space.
    Pointer(u32),
    Vector(Type<'m>, usize),
    Array(Type<'m>, usize),
    Struct(Vec<Type<'m>>),
    Function,
    Other,
}

impl Module<'_> {
    pub fn integer_type(&self, bits: u32) -> Type<'_> {
        assert!((1..=1 << 23).contains(&bits), "LLVM has no integer of {bits} bits");
        Type::new(self, ffi!(LLVMIntTypeInContext(self.context.0, bits)))
    }

    pub fn float_type(&self) -> Type<'_> {
        Type::new(self, ffi!(LLVMFloatTypeInContext(self.context.0)))
    }

    pub fn double_type(&self) -> Type<'_> {
        Type::new(self, ffi!(LLVMDoubleTypeInContext(self.context.0)))
    }

    pub fn void_type(&self) -> Type<'_> {
        Type::new(self, ffi!(LLVMVoidTypeInContext(self.context.0)))
    }

    pub fn struct_type(&self, fields: &[Type]) -> Type<'_> {
        assert!(fields.iter().all(|field| field.is_sized()), "a field has no size");
        let mut fields = Vec::from_iter(fields.iter().map(|field| field.raw_in(self)));
        Type::new(self, ffi!(LLVMStructTypeInContext(self.context.0, fields.as_mut_ptr(), fields.len() as u32, 0)))
    }

    pub fn pointer_type(&self, space: u32) -> Type<'_> {
        Type::new(self, ffi!(LLVMPointerTypeInContext(self.context.0, space)))
    }
}

impl<'m> Type<'m> {
    pub(crate) fn new(module: &'m Module<'m>, raw: LLVMTypeRef) -> Self {
        assert!(!raw.is_null(), "LLVM gave no type");
        Self { raw, module }
    }

    /// The pointer, for use in a module that may be another.
    pub(crate) fn raw_in(self, module: &Module) -> LLVMTypeRef {
        assert_eq!(self.module.context.0, module.context.0, "a type was used in another context");
        self.raw
    }

    fn class(self) -> LLVMTypeKind {
        ffi!(LLVMGetTypeKind(self.raw))
    }

    fn related(self, raw: LLVMTypeRef) -> Self {
        Self::new(self.module, raw)
    }

    pub fn kind(self) -> TypeKind<'m> {
        use LLVMTypeKind::*;
        let element = || self.related(ffi!(LLVMGetElementType(self.raw)));
        let field = |index| self.related(ffi!(LLVMStructGetTypeAtIndex(self.raw, index)));
        match self.class() {
            LLVMVoidTypeKind => TypeKind::Void,
            LLVMIntegerTypeKind => TypeKind::Integer(ffi!(LLVMGetIntTypeWidth(self.raw))),
            LLVMHalfTypeKind => TypeKind::Real(16),
            LLVMFloatTypeKind => TypeKind::Real(32),
            LLVMDoubleTypeKind => TypeKind::Real(64),
            LLVMPointerTypeKind => TypeKind::Pointer(ffi!(LLVMGetPointerAddressSpace(self.raw))),
            LLVMVectorTypeKind => TypeKind::Vector(element(), ffi!(LLVMGetVectorSize(self.raw)) as usize),
            LLVMArrayTypeKind => TypeKind::Array(element(), ffi!(LLVMGetArrayLength2(self.raw)) as usize),
            LLVMStructTypeKind => {
                TypeKind::Struct((0..ffi!(LLVMCountStructElementTypes(self.raw))).map(field).collect())
            }
            LLVMFunctionTypeKind => TypeKind::Function,
            _ => TypeKind::Other,
        }
    }

    pub fn is_void(self) -> bool {
        self.class() == LLVMTypeKind::LLVMVoidTypeKind
    }

    pub fn is_integer(self) -> bool {
        self.class() == LLVMTypeKind::LLVMIntegerTypeKind
    }

    pub fn is_real(self) -> bool {
        matches!(self.kind(), TypeKind::Real(_))
    }

    pub fn is_pointer(self) -> bool {
        self.class() == LLVMTypeKind::LLVMPointerTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.class() == LLVMTypeKind::LLVMVectorTypeKind
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.class(), LLVMTypeKind::LLVMStructTypeKind | LLVMTypeKind::LLVMArrayTypeKind)
    }

    /// Whether this is a struct that stands for a union, by the name that clang gave it.
    pub fn is_union(self) -> bool {
        if self.class() != LLVMTypeKind::LLVMStructTypeKind {
            return false;
        }
        let name = ffi!(LLVMGetStructName(self.raw));
        !name.is_null() && ffi!(CStr::from_ptr(name)).to_bytes().starts_with(b"union.")
    }

    /// The address space, if this is a pointer.
    pub fn space(self) -> Option<u32> {
        self.is_pointer().then(|| ffi!(LLVMGetPointerAddressSpace(self.raw)))
    }

    /// The length of a vector. Any other type is its own only component.
    pub fn components(self) -> u32 {
        if self.is_vector() { ffi!(LLVMGetVectorSize(self.raw)) } else { 1 }
    }

    /// The element of a vector, else the type itself.
    pub fn scalar(self) -> Self {
        if self.is_vector() { self.related(ffi!(LLVMGetElementType(self.raw))) } else { self }
    }

    /// Of an integer or a real, or of each in a vector.
    pub fn scalar_bits(self) -> u32 {
        match self.scalar().kind() {
            TypeKind::Integer(bits) | TypeKind::Real(bits) => bits,
            _ => panic!("`{self}` was used as a number"),
        }
    }

    /// A vector of this type.
    pub fn vector(self, components: u32) -> Self {
        let is_scalar = self.is_integer() || self.is_real() || self.is_pointer();
        assert!(is_scalar && components > 0, "there is no vector of {components} times `{self}`");
        self.related(ffi!(LLVMVectorType(self.raw, components)))
    }

    /// A vector as long as this one of another element; for a scalar, that element.
    pub fn with_scalar(self, scalar: Self) -> Self {
        if self.is_vector() { scalar.vector(self.components()) } else { scalar }
    }

    pub fn array(self, length: u64) -> Self {
        assert!(self.is_sized(), "there is no array of `{self}`");
        self.related(ffi!(LLVMArrayType2(self.raw, length)))
    }

    /// The signature of a function that returns this type.
    pub fn function(self, parameters: &[Type]) -> Self {
        assert!(self.is_void() || self.is_sized(), "no function returns `{self}`");
        assert!(parameters.iter().all(|parameter| parameter.is_sized()), "a parameter has no size");
        let mut parameters = Vec::from_iter(parameters.iter().map(|parameter| parameter.raw_in(self.module)));
        self.related(ffi!(LLVMFunctionType(self.raw, parameters.as_mut_ptr(), parameters.len() as u32, 0)))
    }

    fn signature(self) -> LLVMTypeRef {
        assert!(self.class() == LLVMTypeKind::LLVMFunctionTypeKind, "`{self}` was used as a signature");
        self.raw
    }

    /// Of a signature.
    pub fn result(self) -> Self {
        self.related(ffi!(LLVMGetReturnType(self.signature())))
    }

    /// Of a signature.
    pub fn is_variadic(self) -> bool {
        ffi!(LLVMIsFunctionVarArg(self.signature())) != 0
    }
}

/// Sizes. A type without one has the size 0 and the alignment 1.
impl Type<'_> {
    pub fn is_sized(self) -> bool {
        ffi!(LLVMTypeIsSized(self.raw)) != 0
    }

    fn data_layout(self) -> LLVMTargetDataRef {
        ffi!(LLVMGetModuleDataLayout(self.module.raw))
    }

    /// With the padding that an element of an array has.
    pub fn size(self) -> u64 {
        if self.is_sized() { ffi!(LLVMABISizeOfType(self.data_layout(), self.raw)) } else { 0 }
    }

    /// The bytes that a load or a store touches.
    pub fn stored_size(self) -> u64 {
        if self.is_sized() { ffi!(LLVMStoreSizeOfType(self.data_layout(), self.raw)) } else { 0 }
    }

    pub fn alignment(self) -> u32 {
        if self.is_sized() { ffi!(LLVMABIAlignmentOfType(self.data_layout(), self.raw)) } else { 1 }
    }

    /// Where a member of a struct, an array or a vector starts.
    pub fn offset_of(self, member: usize) -> u64 {
        if self.class() == LLVMTypeKind::LLVMStructTypeKind {
            let exists = self.is_sized() && member < ffi!(LLVMCountStructElementTypes(self.raw)) as usize;
            assert!(exists, "`{self}` has no member {member}");
            return ffi!(LLVMOffsetOfElement(self.data_layout(), self.raw, member as u32));
        }
        match self.kind() {
            TypeKind::Array(element, _) | TypeKind::Vector(element, _) => element.size() * member as u64,
            _ => panic!("`{self}` has no members"),
        }
    }
}

/// Constants.
impl<'m> Type<'m> {
    /// An integer of this type, or a vector of it, from the bits that fit.
    pub fn constant(self, bits: u64) -> Value<'m> {
        assert!(self.scalar().is_integer(), "`{self}` was used as an integer");
        let bits = bits & u64::MAX.unbounded_shr(64_u32.saturating_sub(self.scalar_bits()));
        let scalar = ffi!(LLVMConstInt(self.scalar().raw, bits, 0));
        if !self.is_vector() {
            return Value::new(self.module, scalar);
        }
        let mut elements = vec![scalar; self.components() as usize];
        Value::new(self.module, ffi!(LLVMConstVector(elements.as_mut_ptr(), self.components())))
    }

    /// An integer of this type, or a vector of it, with every bit set.
    pub fn minus_one(self) -> Value<'m> {
        assert!(self.scalar().is_integer(), "`{self}` was used as an integer");
        Value::new(self.module, ffi!(LLVMConstAllOnes(self.raw)))
    }

    pub fn zero(self) -> Value<'m> {
        assert!(self.is_sized(), "`{self}` has no zero");
        Value::new(self.module, ffi!(LLVMConstNull(self.raw)))
    }

    pub fn undef(self) -> Value<'m> {
        Value::new(self.module, ffi!(LLVMGetUndef(self.raw)))
    }

    pub fn poison(self) -> Value<'m> {
        Value::new(self.module, ffi!(LLVMGetPoison(self.raw)))
    }
}

impl<'m> FromRaw<'m, LLVMTypeRef> for Type<'m> {
    fn from_raw(module: &'m Module<'m>, raw: LLVMTypeRef) -> Self {
        Self::new(module, raw)
    }
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Type<'_> {}

impl std::hash::Hash for Type<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.raw.hash(state)
    }
}

impl std::fmt::Display for Type<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&take_message(ffi!(LLVMPrintTypeToString(self.raw))))
    }
}
