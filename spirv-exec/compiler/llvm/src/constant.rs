//! Constants, and what LLVM can prove of other values.

use crate::ffi::copy_bytes;
use crate::{TypeKind, Value, ValueKind};
use llvm_sys::{core::*, prelude::*};
use smallvec::SmallVec;
use std::ffi::c_char;

unsafe extern "C" {
    fn softwarp_raw_elements(constant: LLVMValueRef, size: *mut usize) -> *const c_char;
    fn softwarp_integer_words(constant: LLVMValueRef) -> *const u64;
    fn softwarp_integer_facts(module: LLVMModuleRef, integer: LLVMValueRef) -> IntegerFacts;
    fn softwarp_address_base(module: LLVMModuleRef, address: LLVMValueRef, offset: *mut i64) -> LLVMValueRef;
}

/// What holds for an integer, or for every element of a vector of them.
#[repr(C)]
pub struct IntegerFacts {
    pub leading_zeros: u32,
    pub sign_bits: u32,
    pub is_never_zero: bool,
    pub is_never_minus_one: bool,
}

impl<'m> Value<'m> {
    /// Functions and variables are constants too.
    pub fn is_constant(self) -> bool {
        ffi!(LLVMIsConstant(self.raw())) != 0
    }

    /// Whether this is a constant that has others as its operands.
    pub fn is_compound_constant(self) -> bool {
        use ValueKind::*;
        matches!(
            self.kind(),
            LLVMConstantExprValueKind
                | LLVMConstantArrayValueKind
                | LLVMConstantStructValueKind
                | LLVMConstantVectorValueKind
        )
    }

    /// `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        ffi!(LLVMIsUndef(self.raw())) != 0
    }

    pub fn is_poison(self) -> bool {
        ffi!(LLVMIsPoison(self.raw())) != 0
    }

    pub fn is_zero(self) -> bool {
        ffi!(LLVMIsNull(self.raw())) != 0
    }

    /// The bits of a scalar constant that is a number, the least significant word first.
    pub fn words(self) -> Option<SmallVec<[u64; 2]>> {
        match (self.kind(), self.ty().kind()) {
            (ValueKind::LLVMConstantIntValueKind, TypeKind::Integer(bits)) => {
                let words =
                    ffi!(std::slice::from_raw_parts(softwarp_integer_words(self.raw()), bits.div_ceil(64) as usize));
                Some(words.into())
            }
            (ValueKind::LLVMConstantFPValueKind, TypeKind::Real(bits)) => {
                let integer = self.module().integer_type(bits).raw_in(self.module());
                self.related(ffi!(LLVMConstBitCast(self.raw(), integer))).words()
            }
            _ => None,
        }
    }

    /// The zero-extended value of a scalar integer constant that a word can hold.
    pub fn integer(self) -> Option<u64> {
        if self.kind() != ValueKind::LLVMConstantIntValueKind {
            return None;
        }
        let words = self.words()?;
        words[1..].iter().all(|&word| word == 0).then_some(words[0])
    }

    /// As [`Self::integer`], or the value that all elements of a constant vector have.
    pub fn splat_integer(self) -> Option<u64> {
        if !self.ty().is_vector() {
            return self.integer();
        }
        let elements = self.elements()?;
        elements.iter().all(|&element| element == elements[0]).then(|| elements[0].integer())?
    }

    /// The bytes of a constant array or vector of plain numbers.
    pub fn raw_elements(self) -> Option<Vec<u8>> {
        if ffi!(LLVMIsAConstantDataSequential(self.raw())).is_null() {
            return None;
        }
        let mut size = 0;
        let start = ffi!(softwarp_raw_elements(self.raw(), &mut size));
        Some(copy_bytes(start, size))
    }

    /// Those of a constant struct, array or vector that is not an expression.
    pub fn elements(self) -> Option<Vec<Self>> {
        let count = match self.ty().kind() {
            _ if !self.is_constant() => return None,
            TypeKind::Vector(_, count) | TypeKind::Array(_, count) => count,
            TypeKind::Struct(fields) => fields.len(),
            _ => return None,
        };
        let element = |index| Value::optional(self.module(), ffi!(LLVMGetAggregateElement(self.raw(), index as u32)));
        (0..count).map(element).collect()
    }

    /// The constant vector of these scalars.
    pub fn constant_vector(elements: &[Self]) -> Self {
        let first = elements[0];
        let fits = |element: &Self| element.is_constant() && element.ty() == first.ty();
        assert!(elements.iter().all(fits), "the elements of a constant vector differ");
        let count = first.ty().vector(elements.len() as u32).components();
        let mut elements = Vec::from_iter(elements.iter().map(|element| element.raw_in(first.module())));
        first.related(ffi!(LLVMConstVector(elements.as_mut_ptr(), count)))
    }

    pub fn integer_facts(self) -> IntegerFacts {
        assert!(self.ty().scalar().is_integer(), "`{self}` was used as an integer");
        ffi!(softwarp_integer_facts(self.module().raw, self.raw()))
    }

    /// What an address starts from, and the constant number of bytes that it adds. The address may be an integer.
    pub fn address_base(self) -> (Self, i64) {
        let mut offset = 0;
        let base = ffi!(softwarp_address_base(self.module().raw, self.raw(), &mut offset));
        (self.related(base), offset)
    }
}
