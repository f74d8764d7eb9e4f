//! Makes instructions.

use super::{Opcode, Type, Value, ffi};
use inkwell::llvm_sys::{core::*, debuginfo::LLVMInstructionGetDebugLoc, prelude::*};
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder {
    raw: LLVMBuilderRef,
    context: LLVMContextRef,
}

impl Builder {
    /// What it makes has the instruction's source line.
    pub fn before(instruction: Value) -> Self {
        let context = instruction.context();
        let raw = ffi!(LLVMCreateBuilderInContext(context));
        ffi!(LLVMPositionBuilderBefore(raw, instruction.0));
        ffi!(LLVMSetCurrentDebugLocation2(raw, LLVMInstructionGetDebugLoc(instruction.0)));
        Self { raw, context }
    }

    pub fn after(instruction: Value) -> Self {
        let builder = Self::before(instruction.next());
        ffi!(LLVMSetCurrentDebugLocation2(builder.raw, LLVMInstructionGetDebugLoc(instruction.0)));
        builder
    }

    pub fn at_start(function: Value) -> Self {
        Self::before(Value(ffi!(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function.0)))))
    }

    pub fn integer_type(&self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(self.context, bits)))
    }

    pub fn alloca(&self, ty: Type, alignment: u32) -> Value {
        let variable = Value(ffi!(LLVMBuildAlloca(self.raw, ty.0, UNNAMED)));
        variable.set_alignment(alignment);
        variable
    }

    pub fn load(&self, ty: Type, address: Value) -> Value {
        Value(ffi!(LLVMBuildLoad2(self.raw, ty.0, address.0, UNNAMED)))
    }

    pub fn store(&self, value: Value, address: Value, alignment: u32) {
        Value(ffi!(LLVMBuildStore(self.raw, value.0, address.0))).set_alignment(alignment);
    }

    pub fn copy(&self, to: Value, from: Value, size: u64, alignment: u32) {
        let size = self.integer_type(64).constant(size);
        ffi!(LLVMBuildMemCpy(self.raw, to.0, alignment, from.0, alignment, size.0));
    }

    pub fn fill(&self, to: Value, byte: Value, size: u64, alignment: u32) {
        ffi!(LLVMBuildMemSet(self.raw, to.0, byte.0, self.integer_type(64).constant(size).0, alignment));
    }

    pub fn is_zero(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildIsNull(self.raw, value.0, UNNAMED)))
    }

    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        Value(ffi!(LLVMBuildSelect(self.raw, condition.0, yes.0, no.0, UNNAMED)))
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildBinOp(self.raw, opcode, a.0, b.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildCast(self.raw, opcode, value.0, to.0, UNNAMED)))
    }

    pub fn is_equal(&self, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildICmp(self.raw, inkwell::llvm_sys::LLVMIntPredicate::LLVMIntEQ, a.0, b.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFreeze(self.raw, value.0, UNNAMED)))
    }

    pub fn or(&self, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildOr(self.raw, a.0, b.0, UNNAMED)))
    }

    pub fn offset(&self, address: Value, bytes: u64) -> Value {
        let (byte, mut index) = (self.integer_type(8), self.integer_type(64).constant(bytes).0);
        Value(ffi!(LLVMBuildInBoundsGEP2(self.raw, byte.0, address.0, &mut index, 1, UNNAMED)))
    }

    pub fn and(&self, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildAnd(self.raw, a.0, b.0, UNNAMED)))
    }

    pub fn extract(&self, vector: Value, lane: u32) -> Value {
        let lane = self.integer_type(32).constant(lane.into());
        Value(ffi!(LLVMBuildExtractElement(self.raw, vector.0, lane.0, UNNAMED)))
    }

    /// Converts between unsigned integers and pointers.
    pub fn convert(&self, value: Value, to: Type) -> Value {
        let word = self.integer_type(64).0;
        Value(ffi!(match (value.ty().space(), to.space()) {
            _ if value.ty() == to => value.0,
            (Some(_), Some(_)) => LLVMBuildAddrSpaceCast(self.raw, value.0, to.0, UNNAMED),
            (Some(_), None) => LLVMBuildPtrToInt(self.raw, value.0, to.0, UNNAMED),
            (None, Some(_)) =>
                LLVMBuildIntToPtr(self.raw, LLVMBuildIntCast2(self.raw, value.0, word, 0, UNNAMED), to.0, UNNAMED),
            (None, None) => LLVMBuildIntCast2(self.raw, value.0, to.0, 0, UNNAMED),
        }))
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        let (signature, count) = (function.value_type().0, arguments.len() as u32);
        Value(ffi!(LLVMBuildCall2(self.raw, signature, function.0, arguments.as_mut_ptr(), count, UNNAMED)))
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.raw))
    }
}
