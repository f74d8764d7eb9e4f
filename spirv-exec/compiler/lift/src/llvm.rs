//! A read-only view of an LLVM module.
//!
//! Every handle borrows the module, so its pointer is live. LLVM's C interface casts without checking, so each
//! method first asserts the class that it needs, or asks LLVM for it.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target::*;
use inkwell::llvm_sys::{LLVMDbgRecordKind, LLVMTypeKind};
use softwarp_ir::Type;
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

pub use inkwell::llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate,
    LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate, LLVMValueKind as Kind,
};

/// Calls into LLVM.
macro_rules! ffi {
    ($call:expr) => {
        // SAFETY: handles are live while the module is borrowed, and the caller has checked their classes.
        unsafe { $call }
    };
}

/// Asserts that a value is of one of these classes.
macro_rules! require {
    ($value:expr, $($class:ident)|+) => {
        assert!($(!ffi!($class($value.0)).is_null())||+, "an LLVM value was used as another class")
    };
}

macro_rules! handles {
    ($($name:ident $raw:ty),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'m>($raw, PhantomData<&'m ()>);

        impl $name<'_> {
            fn new(raw: $raw) -> Self {
                Self::optional(raw).expect("LLVM gave a handle")
            }

            fn optional(raw: $raw) -> Option<Self> {
                (!raw.is_null()).then_some(Self(raw, PhantomData))
            }
        }
    )*};
}

handles!(Module LLVMModuleRef, Ty LLVMTypeRef, Val LLVMValueRef, Block LLVMBasicBlockRef, Meta LLVMMetadataRef);

fn bytes<'m>(start: *const c_char, length: usize) -> &'m [u8] {
    if start.is_null() { &[] } else { ffi!(std::slice::from_raw_parts(start.cast(), length)) }
}

fn text(start: *const c_char, length: usize) -> String {
    String::from_utf8_lossy(bytes(start, length)).into_owned()
}

fn take_message(message: *mut c_char) -> String {
    let copy = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeMessage(message));
    copy
}

impl<'m> Module<'m> {
    pub fn borrow(module: &'m inkwell::module::Module) -> Self {
        Self::new(module.as_mut_ptr())
    }

    pub fn function(self, name: &str) -> Option<Val<'m>> {
        Val::optional(ffi!(LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    fn layout(self) -> LLVMTargetDataRef {
        ffi!(LLVMGetModuleDataLayout(self.0))
    }

    /// With the padding between the elements of an array; 0 for a type without a size.
    pub fn size_of(self, ty: Ty) -> u64 {
        if ffi!(LLVMTypeIsSized(ty.0)) == 0 { 0 } else { ffi!(LLVMABISizeOfType(self.layout(), ty.0)) }
    }

    pub fn align_of(self, ty: Ty) -> u32 {
        if ffi!(LLVMTypeIsSized(ty.0)) == 0 { 1 } else { ffi!(LLVMABIAlignmentOfType(self.layout(), ty.0)) }
    }

    pub fn field_offset(self, record: Ty, field: usize) -> u64 {
        assert!(matches!(record.shape(), Shape::Struct(fields) if field < fields.len()));
        ffi!(LLVMOffsetOfElement(self.layout(), record.0, field as u32))
    }

    /// The number in a global's `!name !{i64 N}`.
    pub fn attached_number(self, global: Val<'m>, name: &str) -> Option<u64> {
        self.node_operand(self.attached(global, name)?, 0)?.as_u64()
    }

    pub fn attached(self, global: Val<'m>, name: &str) -> Option<Meta<'m>> {
        require!(global, LLVMIsAGlobalVariable);
        let context = ffi!(LLVMGetModuleContext(self.0));
        let kind = ffi!(LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32));
        let mut count = 0;
        let entries = ffi!(LLVMGlobalCopyAllMetadata(global.0, &mut count));
        let index = (0..count as u32).find(|&index| ffi!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind);
        let node = index.map(|index| Meta::new(ffi!(LLVMValueMetadataEntriesGetMetadata(entries, index))));
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        node
    }

    fn as_value(self, node: Meta<'m>) -> Val<'m> {
        Val::new(ffi!(LLVMMetadataAsValue(LLVMGetModuleContext(self.0), node.0)))
    }

    pub fn node_operand(self, node: Meta<'m>, index: u32) -> Option<Val<'m>> {
        let node = self.as_value(node);
        require!(node, LLVMIsAMDNode);
        (index < ffi!(LLVMGetMDNodeNumOperands(node.0))).then(|| Val::optional(ffi!(LLVMGetOperand(node.0, index))))?
    }

    /// An operand that is itself a node.
    pub fn node(self, node: Meta<'m>, index: u32) -> Option<Meta<'m>> {
        let operand =
            self.node_operand(node, index).filter(|operand| operand.kind() == Kind::LLVMMetadataAsValueValueKind)?;
        Val::optional(ffi!(LLVMIsAMDNode(operand.0))).map(|node| Meta::new(ffi!(LLVMValueAsMetadata(node.0))))
    }

    /// A node as LLVM writes it, for the fields that the C interface does not reach.
    pub fn node_source(self, node: Meta<'m>) -> String {
        self.as_value(node).to_string()
    }

    pub fn node_text(self, node: Meta<'m>, index: u32) -> String {
        let mut length = 0;
        let start = self.node_operand(node, index).map(|string| ffi!(LLVMGetMDString(string.0, &mut length)));
        start.map(|start| text(start, length as usize)).unwrap_or_default()
    }

    /// The file of a local scope, and the function around it.
    pub fn describe_scope(self, scope: Scope<'m>) -> (String, String) {
        let file = Meta::optional(ffi!(LLVMDIScopeGetFile(scope.0.0))).map(|file| self.node_text(file, 0));
        let function = self.scopes_around(scope).last();
        (file.unwrap_or_default(), function.map(|function| self.node_text(function, 2)).unwrap_or_default())
    }

    /// A local scope, and those around it up to its function.
    pub fn scopes_around(self, scope: Scope<'m>) -> impl Iterator<Item = Meta<'m>> {
        let is_function =
            |scope: &Meta| matches!(ffi!(LLVMGetMetadataKind(scope.0)), LLVMMetadataKind::LLVMDISubprogramMetadataKind);
        std::iter::successors(Some(scope.0), move |scope| self.node(*scope, 1).filter(|_| !is_function(scope)))
    }

    /// Whether the front end tagged a load or a call for the checker, as part of copying a whole object.
    pub fn is_part_of_a_copy(self, instruction: Val<'m>) -> bool {
        const TAG: &str = "llvm.access.group";
        require!(instruction, LLVMIsAInstruction);
        ffi!(LLVMHasMetadata(instruction.0)) != 0 && {
            let kind =
                ffi!(LLVMGetMDKindIDInContext(LLVMGetModuleContext(self.0), TAG.as_ptr().cast(), TAG.len() as u32));
            !ffi!(LLVMGetMetadata(instruction.0, kind)).is_null()
        }
    }

    /// The records before an instruction that give the address of a whole source variable.
    pub fn declarations(self, instruction: Val<'m>) -> Vec<Declaration<'m>> {
        require!(instruction, LLVMIsAInstruction);
        let present = |record: LLVMDbgRecordRef| (!record.is_null()).then_some(record);
        let first = present(ffi!(LLVMGetFirstDbgRecord(instruction.0)));
        std::iter::successors(first, |&record| present(ffi!(LLVMGetNextDbgRecord(record))))
            .filter(|&record| matches!(ffi!(LLVMDbgRecordGetKind(record)), LLVMDbgRecordKind::LLVMDbgRecordDeclare))
            .filter_map(|record| {
                let expression = self.as_value(Meta::optional(ffi!(LLVMDbgVariableRecordGetExpression(record)))?);
                let variable = Meta::optional(ffi!(LLVMDbgVariableRecordGetVariable(record)))?;
                let declaration = Declaration {
                    variable,
                    name: self.node_text(variable, 1),
                    address: Val::optional(ffi!(LLVMDbgVariableRecordGetValue(record, 0)))?,
                    location: DebugLocation(Meta::optional(ffi!(LLVMDbgRecordGetDebugLoc(record)))?),
                };
                (!expression.to_string().contains("DW_OP_LLVM_fragment")).then_some(declaration)
            })
            .collect()
    }
}

impl Meta<'_> {
    fn is_type(self) -> bool {
        use LLVMMetadataKind::*;
        let kind = ffi!(LLVMGetMetadataKind(self.0));
        matches!(kind, LLVMDIBasicTypeMetadataKind | LLVMDIDerivedTypeMetadataKind | LLVMDICompositeTypeMetadataKind)
    }

    /// The DWARF tag of a type or a member; 0 for any other node.
    pub fn tag(self) -> u16 {
        if self.is_type() { ffi!(LLVMGetDINodeTag(self.0)) } else { 0 }
    }

    /// Of a type or a member, in bytes.
    pub fn size_and_offset(self) -> (u64, u64) {
        match self.is_type() {
            true => (ffi!(LLVMDITypeGetSizeInBits(self.0)) / 8, ffi!(LLVMDITypeGetOffsetInBits(self.0)) / 8),
            false => (0, 0),
        }
    }
}

pub struct Declaration<'m> {
    pub variable: Meta<'m>,
    pub name: String,
    pub address: Val<'m>,
    pub location: DebugLocation<'m>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scope<'m>(Meta<'m>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DebugLocation<'m>(Meta<'m>);

impl<'m> DebugLocation<'m> {
    pub fn line_and_column(self) -> (u32, u32) {
        (ffi!(LLVMDILocationGetLine(self.0.0)), ffi!(LLVMDILocationGetColumn(self.0.0)))
    }

    pub fn scope(self) -> Scope<'m> {
        Scope(Meta::new(ffi!(LLVMDILocationGetScope(self.0.0))))
    }

    pub fn inlined_at(self) -> Option<Self> {
        Meta::optional(ffi!(LLVMDILocationGetInlinedAt(self.0.0))).map(Self)
    }
}

pub enum Shape<'m> {
    Void,
    Integer(u32),
    Real(Type),
    /// With its address space.
    Pointer(u32),
    Vector(Ty<'m>, usize),
    Array(Ty<'m>, usize),
    Struct(Vec<Ty<'m>>),
    Other,
}

impl<'m> Ty<'m> {
    pub fn shape(self) -> Shape<'m> {
        use LLVMTypeKind::*;
        let element = || Ty::new(ffi!(LLVMGetElementType(self.0)));
        match ffi!(LLVMGetTypeKind(self.0)) {
            LLVMVoidTypeKind => Shape::Void,
            LLVMIntegerTypeKind => Shape::Integer(ffi!(LLVMGetIntTypeWidth(self.0))),
            LLVMHalfTypeKind => Shape::Real(Type::F16),
            LLVMFloatTypeKind => Shape::Real(Type::F32),
            LLVMDoubleTypeKind => Shape::Real(Type::F64),
            LLVMPointerTypeKind => Shape::Pointer(ffi!(LLVMGetPointerAddressSpace(self.0))),
            LLVMVectorTypeKind => Shape::Vector(element(), ffi!(LLVMGetVectorSize(self.0)) as usize),
            LLVMArrayTypeKind => Shape::Array(element(), ffi!(LLVMGetArrayLength2(self.0)) as usize),
            LLVMStructTypeKind => Shape::Struct(
                (0..ffi!(LLVMCountStructElementTypes(self.0)))
                    .map(|field| Ty::new(ffi!(LLVMStructGetTypeAtIndex(self.0, field))))
                    .collect(),
            ),
            _ => Shape::Other,
        }
    }

    /// The element type and the length of a vector. Any other type is its own only element.
    pub fn lanes(self) -> (Self, usize) {
        match self.shape() {
            Shape::Vector(element, count) => (element, count),
            _ => (self, 1),
        }
    }
}

impl std::fmt::Display for Ty<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&take_message(ffi!(LLVMPrintTypeToString(self.0))))
    }
}

impl std::fmt::Display for Val<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(take_message(ffi!(LLVMPrintValueToString(self.0))).trim())
    }
}

impl<'m> Block<'m> {
    pub fn instructions(self) -> impl Iterator<Item = Val<'m>> {
        let first = Val::optional(ffi!(LLVMGetFirstInstruction(self.0)));
        std::iter::successors(first, |instruction| Val::optional(ffi!(LLVMGetNextInstruction(instruction.0))))
    }
}

/// Declares methods that read one property of a value of the given classes.
macro_rules! properties {
    ($($name:ident: $($class:ident)|+ => $getter:ident -> $result:ty $(as $convert:path)?;)*) => {$(
        pub fn $name(self) -> $result {
            require!(self, $($class)|+);
            $($convert)?(ffi!($getter(self.0)))
        }
    )*};
}

fn is_set(flag: LLVMBool) -> bool {
    flag != 0
}

impl<'m> Val<'m> {
    properties! {
        is_declaration: LLVMIsAGlobalValue => LLVMIsDeclaration -> bool as is_set;
        is_constant_global: LLVMIsAGlobalVariable => LLVMIsGlobalConstant -> bool as is_set;
        global_type: LLVMIsAGlobalValue => LLVMGlobalGetValueType -> Ty<'m> as Ty::new;
        initializer: LLVMIsAGlobalVariable => LLVMGetInitializer -> Option<Self> as Val::optional;
        allocated_type: LLVMIsAAllocaInst => LLVMGetAllocatedType -> Ty<'m> as Ty::new;
        callee: LLVMIsACallInst => LLVMGetCalledValue -> Self as Val::new;
        call_type: LLVMIsACallInst => LLVMGetCalledFunctionType -> Ty<'m> as Ty::new;
        int_predicate: LLVMIsAICmpInst => LLVMGetICmpPredicate -> IntPredicate;
        real_predicate: LLVMIsAFCmpInst => LLVMGetFCmpPredicate -> RealPredicate;
        atomic_op: LLVMIsAAtomicRMWInst => LLVMGetAtomicRMWBinOp -> AtomicOp;
        alignment: LLVMIsAGlobalVariable | LLVMIsAAllocaInst | LLVMIsALoadInst | LLVMIsAStoreInst
            | LLVMIsAAtomicRMWInst | LLVMIsAAtomicCmpXchgInst => LLVMGetAlignment -> u32;
        is_volatile: LLVMIsALoadInst | LLVMIsAStoreInst | LLVMIsAAtomicRMWInst | LLVMIsAAtomicCmpXchgInst
            => LLVMGetVolatile -> bool as is_set;
    }

    pub fn ty(self) -> Ty<'m> {
        Ty::new(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn kind(self) -> Kind {
        ffi!(LLVMGetValueKind(self.0))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetValueName2(self.0, &mut length));
        text(start, length)
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            Kind::LLVMInstructionValueKind => Some(ffi!(LLVMGetInstructionOpcode(self.0))),
            Kind::LLVMConstantExprValueKind => Some(ffi!(LLVMGetConstOpcode(self.0))),
            _ => None,
        }
    }

    fn instruction_opcode(self) -> Option<Opcode> {
        self.opcode().filter(|_| self.kind() == Kind::LLVMInstructionValueKind)
    }

    /// For a call, its arguments.
    pub fn operands(self) -> smallvec::SmallVec<[Self; 4]> {
        require!(self, LLVMIsAUser);
        let count = match self.opcode() {
            Some(Opcode::LLVMCall) => ffi!(LLVMGetNumArgOperands(self.0)),
            _ => ffi!(LLVMGetNumOperands(self.0)) as u32,
        };
        (0..count).map(|index| Val::new(ffi!(LLVMGetOperand(self.0, index)))).collect()
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        require!(self, LLVMIsAFunction);
        (0..ffi!(LLVMCountParams(self.0))).map(move |index| Val::new(ffi!(LLVMGetParam(self.0, index))))
    }

    pub fn return_type(self) -> Ty<'m> {
        require!(self, LLVMIsAFunction);
        Ty::new(ffi!(LLVMGetReturnType(self.global_type().0)))
    }

    pub fn entry_block(self) -> Option<Block<'m>> {
        require!(self, LLVMIsAFunction);
        Block::optional(ffi!(LLVMGetFirstBasicBlock(self.0)))
    }

    /// None unless this is a terminator.
    pub fn successors(self) -> Vec<Block<'m>> {
        let count = if ffi!(LLVMIsATerminatorInst(self.0)).is_null() { 0 } else { ffi!(LLVMGetNumSuccessors(self.0)) };
        (0..count).map(|index| Block::new(ffi!(LLVMGetSuccessor(self.0, index)))).collect()
    }

    pub fn incoming(self) -> impl Iterator<Item = (Block<'m>, Self)> {
        require!(self, LLVMIsAPHINode);
        (0..ffi!(LLVMCountIncoming(self.0))).map(move |index| {
            (Block::new(ffi!(LLVMGetIncomingBlock(self.0, index))), Val::new(ffi!(LLVMGetIncomingValue(self.0, index))))
        })
    }

    pub fn location(self) -> Option<DebugLocation<'m>> {
        require!(self, LLVMIsAInstruction);
        Meta::optional(ffi!(LLVMInstructionGetDebugLoc(self.0))).map(DebugLocation)
    }

    /// Whether the result wraps neither as a signed nor as an unsigned number.
    pub fn no_wrap(self) -> (bool, bool) {
        use Opcode::*;
        match self.instruction_opcode() {
            Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc) => {
                (is_set(ffi!(LLVMGetNSW(self.0))), is_set(ffi!(LLVMGetNUW(self.0))))
            }
            _ => (false, false),
        }
    }

    pub fn is_disjoint_or(self) -> bool {
        self.instruction_opcode() == Some(Opcode::LLVMOr) && is_set(ffi!(LLVMGetIsDisjoint(self.0)))
    }

    pub fn has_non_negative_operand(self) -> bool {
        matches!(self.instruction_opcode(), Some(Opcode::LLVMZExt | Opcode::LLVMUIToFP))
            && is_set(ffi!(LLVMGetNNeg(self.0)))
    }

    pub fn fast_math(self) -> u32 {
        let can = self.instruction_opcode().is_some() && is_set(ffi!(LLVMCanValueUseFastMathFlags(self.0)));
        if can { ffi!(LLVMGetFastMathFlags(self.0)) } else { 0 }
    }

    pub fn ordering(self) -> Ordering {
        if self.opcode() == Some(Opcode::LLVMAtomicCmpXchg) {
            let success = ffi!(LLVMGetCmpXchgSuccessOrdering(self.0));
            return match (success, ffi!(LLVMGetCmpXchgFailureOrdering(self.0))) {
                (_, Ordering::LLVMAtomicOrderingMonotonic) => success,
                _ => Ordering::LLVMAtomicOrderingSequentiallyConsistent,
            };
        }
        require!(self, LLVMIsALoadInst | LLVMIsAStoreInst | LLVMIsAAtomicRMWInst | LLVMIsAFenceInst);
        ffi!(LLVMGetOrdering(self.0))
    }

    pub fn indexed_type(self) -> Ty<'m> {
        assert_eq!(self.opcode(), Some(Opcode::LLVMGetElementPtr));
        Ty::new(ffi!(LLVMGetGEPSourceElementType(self.0)))
    }

    pub fn indices(self) -> &'m [u32] {
        require!(self, LLVMIsAExtractValueInst | LLVMIsAInsertValueInst);
        ffi!(std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize))
    }

    pub fn shuffle_mask(self) -> impl Iterator<Item = Option<usize>> {
        require!(self, LLVMIsAShuffleVectorInst);
        let elements = 0..ffi!(LLVMGetNumMaskElements(self.0));
        elements.map(move |index| usize::try_from(ffi!(LLVMGetMaskValue(self.0, index))).ok())
    }

    /// The number in an attribute of a call's argument, which is 0 for an attribute without one.
    pub fn argument_attribute(self, argument: usize, name: &str) -> Option<u64> {
        require!(self, LLVMIsACallInst);
        let kind = ffi!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
        let attribute = ffi!(LLVMGetCallSiteEnumAttribute(self.0, argument as u32 + 1, kind));
        let has_number = || is_set(ffi!(LLVMIsEnumAttribute(attribute)));
        (!attribute.is_null()).then(|| if has_number() { ffi!(LLVMGetEnumAttributeValue(attribute)) } else { 0 })
    }

    /// The value of a constant integer of up to 64 bits, zero-extended.
    pub fn as_u64(self) -> Option<u64> {
        let fits = self.kind() == Kind::LLVMConstantIntValueKind && matches!(self.ty().shape(), Shape::Integer(..=64));
        fits.then(|| ffi!(LLVMConstIntGetZExtValue(self.0)))
    }

    /// The bits of a constant real.
    pub fn real_bits(self) -> Option<u64> {
        let (Kind::LLVMConstantFPValueKind, Shape::Real(ty)) = (self.kind(), self.ty().shape()) else { return None };
        let integer = ffi!(LLVMIntTypeInContext(LLVMGetValueContext(self.0), ty.bits()));
        Val::new(ffi!(LLVMConstBitCast(self.0, integer))).as_u64()
    }

    /// An element of a constant vector, array or struct.
    pub fn element(self, index: usize) -> Option<Self> {
        require!(self, LLVMIsAConstant);
        let is_aggregate = matches!(self.ty().shape(), Shape::Vector(..) | Shape::Array(..) | Shape::Struct(_));
        is_aggregate.then(|| Val::optional(ffi!(LLVMGetAggregateElement(self.0, index as u32))))?
    }

    /// The bytes of a constant array or vector of plain numbers.
    pub fn raw_data(self) -> Option<&'m [u8]> {
        Val::optional(ffi!(LLVMIsAConstantDataSequential(self.0)))?;
        let mut length = 0usize;
        // The binding declares the pointer to the length as an integer.
        let start = ffi!(LLVMGetRawDataValues(self.0, (&raw mut length).expose_provenance()));
        Some(bytes(start, length))
    }
}
