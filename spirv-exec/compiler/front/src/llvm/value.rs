//! Values: instructions, constants, globals and metadata.

use super::{Linkage, Opcode, Type, bytes, chain, ffi, text};
use inkwell::llvm_sys::{
    LLVMAtomicOrdering, LLVMFastMathFlags, LLVMValueKind as Kind, comdat::LLVMSetComdat, core::*, prelude::*,
};
use std::borrow::Cow;
use std::ffi::c_char;

unsafe extern "C" {
    fn softwarp_may_write(instruction: LLVMValueRef) -> bool;
    fn softwarp_drop_poison_flags(instruction: LLVMValueRef);
    fn softwarp_allow_infinities(instruction: LLVMValueRef);
    fn softwarp_raw_elements(constant: LLVMValueRef, size: *mut usize) -> *const c_char;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub(super) LLVMValueRef);

impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub(super) fn context(self) -> LLVMContextRef {
        ffi!(LLVMGetValueContext(self.0))
    }

    fn kind(self) -> Kind {
        ffi!(LLVMGetValueKind(self.0))
    }

    pub fn ty(self) -> Type {
        Type(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(bytes(|length| ffi!(LLVMGetValueName2(self.0, length))))
    }

    pub fn set_name(self, name: &str) {
        ffi!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()))
    }

    pub fn is_function(self) -> bool {
        self.kind() == Kind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == Kind::LLVMGlobalVariableValueKind
    }

    /// Whether this is a variable, or a constant that may have one among its operands.
    pub fn is_composite_or_variable(self) -> bool {
        matches!(
            self.kind(),
            Kind::LLVMGlobalVariableValueKind
                | Kind::LLVMConstantExprValueKind
                | Kind::LLVMConstantArrayValueKind
                | Kind::LLVMConstantStructValueKind
                | Kind::LLVMConstantVectorValueKind
        )
    }

    pub fn operand(self, index: u32) -> Value {
        Value(ffi!(LLVMGetOperand(self.0, index)))
    }

    pub fn set_operand(self, index: u32, value: Value) {
        ffi!(LLVMSetOperand(self.0, index, value.0))
    }

    /// Of an instruction or a constant.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..ffi!(LLVMGetNumOperands(self.0)) as u32).filter_map(move |index| Value::new(self.operand(index).0))
    }

    /// Of anything but plain constant data.
    pub fn users(self) -> impl Iterator<Item = Value> {
        chain(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse).map(|usage| Value(ffi!(LLVMGetUser(usage))))
    }

    /// The pointer that this one was cast from.
    pub fn without_casts(self) -> Value {
        if self.is(Opcode::LLVMAddrSpaceCast) { self.operand(0).without_casts() } else { self }
    }

    pub fn replace_uses(self, new: Value) {
        ffi!(LLVMReplaceAllUsesWith(self.0, new.0))
    }

    /// Of a variable, an `alloca`, a load or a store. 0 if it has none.
    pub fn alignment(self) -> u32 {
        ffi!(LLVMGetAlignment(self.0))
    }

    pub fn set_alignment(self, bytes: u32) {
        ffi!(LLVMSetAlignment(self.0, bytes))
    }
}

/// Instructions.
impl Value {
    /// `None` if this is no instruction.
    pub fn opcode(self) -> Option<Opcode> {
        (self.kind() == Kind::LLVMInstructionValueKind).then(|| ffi!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// What a call calls; `None` if this is no call.
    pub fn callee(self) -> Option<Value> {
        self.is(Opcode::LLVMCall).then(|| Value(ffi!(LLVMGetCalledValue(self.0))))
    }

    /// The signature that a call assumes.
    pub fn call_type(self) -> Type {
        Type(ffi!(LLVMGetCalledFunctionType(self.0)))
    }

    pub fn arguments(self) -> impl ExactSizeIterator<Item = Value> {
        (0..ffi!(LLVMGetNumArgOperands(self.0))).map(move |index| self.operand(index))
    }

    pub fn set_callee(self, function: Value) {
        self.set_operand(ffi!(LLVMGetNumOperands(self.0)) as u32 - 1, function)
    }

    pub fn parent_function(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.0))))
    }

    pub fn allocated_type(self) -> Type {
        Type(ffi!(LLVMGetAllocatedType(self.0)))
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        ffi!(LLVMGetVolatile(self.0) == 0 && LLVMIsAtomic(self.0) == 0)
    }

    /// Whether this is a fence, or an atomic access that orders others.
    pub fn orders_memory(self) -> bool {
        let ordering = match self.opcode() {
            Some(Opcode::LLVMFence) => return true,
            Some(Opcode::LLVMAtomicCmpXchg) => LLVMGetCmpXchgSuccessOrdering,
            Some(Opcode::LLVMLoad | Opcode::LLVMStore | Opcode::LLVMAtomicRMW) => LLVMGetOrdering,
            _ => return false,
        };
        ffi!(ordering(self.0)) as u32 > LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic as u32
    }

    pub fn may_write(self) -> bool {
        ffi!(softwarp_may_write(self.0))
    }

    /// The element of its operands that a shuffle puts in a lane, if it is defined.
    pub fn shuffle_source(self, lane: u32) -> Option<u32> {
        ffi!(LLVMGetMaskValue(self.0, lane)).try_into().ok()
    }

    /// Does nothing unless the instruction computes with reals.
    pub fn add_fast_math_flags(self, flags: LLVMFastMathFlags) {
        if ffi!(LLVMCanValueUseFastMathFlags(self.0)) != 0 {
            ffi!(LLVMSetFastMathFlags(self.0, LLVMGetFastMathFlags(self.0) | flags))
        }
    }

    /// Does nothing unless the instruction computes with reals.
    pub fn allow_infinities(self) {
        if ffi!(LLVMCanValueUseFastMathFlags(self.0)) != 0 {
            ffi!(softwarp_allow_infinities(self.0))
        }
    }

    /// Drops `nsw`, `inbounds` and the like.
    pub fn drop_poison_flags(self) {
        ffi!(softwarp_drop_poison_flags(self.0))
    }

    /// The source file and line of an instruction, a function or a variable.
    pub fn source_line(self) -> Option<(String, u32)> {
        let line = ffi!(LLVMGetDebugLocLine(self.0));
        (line != 0).then(|| (text(|length| ffi!(LLVMGetDebugLocFilename(self.0, length))).into_owned(), line))
    }

    /// For a load or a store.
    pub fn set_volatile(self, is_volatile: bool) {
        ffi!(LLVMSetVolatile(self.0, is_volatile.into()))
    }

    /// Attaches an empty node to an instruction.
    pub fn tag(self, name: &str) {
        let node = ffi!(LLVMMDNodeInContext2(self.context(), [].as_mut_ptr(), 0));
        ffi!(LLVMSetMetadata(self.0, self.metadata_kind(name), LLVMMetadataAsValue(self.context(), node)))
    }

    pub fn untag(self, name: &str) {
        ffi!(LLVMSetMetadata(self.0, self.metadata_kind(name), std::ptr::null_mut()))
    }

    pub fn has_tag(self, name: &str) -> bool {
        !ffi!(LLVMGetMetadata(self.0, self.metadata_kind(name))).is_null()
    }

    /// Lets a `getelementptr` leave its object.
    pub fn allow_any_offset(self) {
        ffi!(LLVMGEPSetNoWrapFlags(self.0, 0))
    }

    /// Of an instruction that does not end its block.
    pub fn next(self) -> Value {
        Value(ffi!(LLVMGetNextInstruction(self.0)))
    }

    /// Removes an instruction, a function or a variable that is not used.
    pub fn erase(self) {
        match self.kind() {
            Kind::LLVMFunctionValueKind => ffi!(LLVMDeleteFunction(self.0)),
            Kind::LLVMGlobalVariableValueKind => ffi!(LLVMDeleteGlobal(self.0)),
            _ => ffi!(LLVMInstructionEraseFromParent(self.0)),
        }
    }

    pub fn replace_and_erase(self, new: Value) {
        self.replace_uses(new);
        self.erase();
    }
}

/// Constants.
impl Value {
    /// The zero-extended value, if this is a scalar integer constant that a word can hold.
    pub fn integer(self) -> Option<u64> {
        let is_scalar = self.kind() == Kind::LLVMConstantIntValueKind && self.ty().is_integer();
        if is_scalar && self.ty().integer_bits() > 64 {
            let word = Value(ffi!(LLVMConstTrunc(self.0, LLVMInt64TypeInContext(self.context())))).integer()?;
            return (self.ty().constant(word) == self).then_some(word);
        }
        is_scalar.then(|| ffi!(LLVMConstIntGetZExtValue(self.0)))
    }

    /// The bits, if this is a scalar real constant of `size` bytes.
    pub fn real_bits(self, size: u64) -> Option<u64> {
        let integer = || Value(ffi!(LLVMConstBitCast(self.0, LLVMIntTypeInContext(self.context(), 8 * size as u32))));
        (self.kind() == Kind::LLVMConstantFPValueKind && self.ty().lanes().is_none()).then(integer)?.integer()
    }

    /// The value of an integer constant, or the one that all elements of a constant vector have.
    pub fn splat_integer(self) -> Option<u64> {
        if self.ty().lanes().is_none() || !self.is_constant() {
            return self.integer();
        }
        let first = self.elements().next()?;
        self.elements().all(|element| element == first).then(|| first.integer())?
    }

    pub fn is_constant(self) -> bool {
        ffi!(LLVMIsConstant(self.0)) != 0
    }

    pub fn is_undefined(self) -> bool {
        ffi!(LLVMIsUndef(self.0)) != 0
    }

    pub fn is_poison(self) -> bool {
        ffi!(LLVMIsPoison(self.0)) != 0
    }

    /// `None` unless this is a constant vector of which only some elements are defined.
    pub fn with_zeros_for_undefined_elements(self) -> Option<Value> {
        if self.kind() != Kind::LLVMConstantVectorValueKind || !self.elements().any(Value::is_undefined) {
            return None;
        }
        let defined = |element: Value| if element.is_undefined() { element.ty().zero().0 } else { element.0 };
        let mut elements = Vec::from_iter(self.elements().map(defined));
        Some(Value(ffi!(LLVMConstVector(elements.as_mut_ptr(), elements.len() as u32))))
    }

    pub fn is_zero(self) -> bool {
        ffi!(LLVMIsNull(self.0)) != 0
    }

    /// The bytes, if this is an array or a vector of plain numbers.
    pub fn raw_elements(&self) -> Option<&[u8]> {
        Value::new(ffi!(LLVMIsAConstantDataSequential(self.0)))?;
        Some(bytes(|size| ffi!(softwarp_raw_elements(self.0, size))))
    }

    /// Of a struct, an array or a vector.
    pub fn elements(self) -> impl Iterator<Item = Value> {
        (0..).map_while(move |index| Value::new(ffi!(LLVMGetAggregateElement(self.0, index))))
    }

    /// What a constant cast from an integer to a pointer starts from.
    pub fn integer_address(self) -> Option<Value> {
        let is_cast =
            self.kind() == Kind::LLVMConstantExprValueKind && ffi!(LLVMGetConstOpcode(self.0)) == Opcode::LLVMIntToPtr;
        is_cast.then(|| self.operand(0))
    }
}

/// Functions and variables.
impl Value {
    pub fn is_declaration(self) -> bool {
        ffi!(LLVMIsDeclaration(self.0)) != 0
    }

    /// A function's signature, or what a variable holds.
    pub fn value_type(self) -> Type {
        Type(ffi!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn linkage(self) -> Linkage {
        ffi!(LLVMGetLinkage(self.0))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        ffi!(LLVMSetLinkage(self.0, linkage))
    }

    pub fn internalize(self) {
        self.set_linkage(Linkage::LLVMInternalLinkage);
        ffi!(LLVMSetComdat(self.0, std::ptr::null_mut()));
    }

    pub fn initializer(self) -> Option<Value> {
        Value::new(ffi!(LLVMGetInitializer(self.0)))
    }

    pub fn set_read_only(self, read_only: bool) {
        ffi!(LLVMSetGlobalConstant(self.0, read_only.into()))
    }

    pub fn set_section(self, name: &std::ffi::CStr) {
        ffi!(LLVMSetSection(self.0, name.as_ptr()))
    }

    fn metadata_kind(self, name: &str) -> u32 {
        ffi!(LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32))
    }

    /// The operands of an attachment.
    pub fn metadata(self, name: &str) -> Option<Vec<Value>> {
        let (kind, mut count) = (self.metadata_kind(name), 0);
        let entries = ffi!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let index = (0..count as u32).find(|&index| ffi!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind);
        let node = index.map(|index| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        Value(ffi!(LLVMMetadataAsValue(self.context(), node?))).node()
    }

    pub fn set_metadata(self, name: &str, operands: &[Value]) {
        let mut operands: Vec<_> = operands.iter().map(|operand| ffi!(LLVMValueAsMetadata(operand.0))).collect();
        let node = ffi!(LLVMMDNodeInContext2(self.context(), operands.as_mut_ptr(), operands.len()));
        ffi!(LLVMGlobalSetMetadata(self.0, self.metadata_kind(name), node))
    }
}

/// Metadata.
impl Value {
    /// The operands, if this is a node with none missing.
    pub fn node(self) -> Option<Vec<Value>> {
        Value::new(ffi!(LLVMIsAMDNode(self.0)))?;
        let mut operands = vec![std::ptr::null_mut(); ffi!(LLVMGetMDNodeNumOperands(self.0)) as usize];
        ffi!(LLVMGetMDNodeOperands(self.0, operands.as_mut_ptr()));
        operands.into_iter().map(Value::new).collect()
    }

    pub fn string(self) -> Option<String> {
        Value::new(ffi!(LLVMIsAMDString(self.0)))?;
        Some(text(|length| ffi!(LLVMGetMDString(self.0, length))).into_owned())
    }
}
