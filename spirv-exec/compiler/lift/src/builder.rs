//! Appends instructions to a function. The helpers skip the steps that do nothing, which legalising makes many of.

use crate::slots::{Scalars, container};
use rustc_hash::FxHashMap;
use softwarp_ir::*;

pub struct Builder {
    pub function: Function,
    pub block: BlockId,
    pub location: Option<LocationId>,
    leaves: FxHashMap<(Op, Type), Value>,
}

impl Builder {
    pub fn new(name: String) -> Self {
        let mut function = Function { name, ..Function::default() };
        let block = function.blocks.push(Block::default());
        Self { function, block, location: None, leaves: FxHashMap::default() }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn new_block(&mut self) -> BlockId {
        self.function.blocks.push(Block::default())
    }

    pub fn finish_block(&mut self, exit: Exit) {
        let block = &mut self.function.blocks[self.block];
        (block.exit, block.exit_location) = (exit, self.location);
    }

    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        *self.leaves.entry((op, ty)).or_insert_with_key(|(op, ty)| self.function.add(op.clone(), *ty))
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(Op::Const(ty.truncate(bits)), ty)
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match *self.function.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn emit_with(&mut self, op: Op, ty: Type, flags: Flags) -> Value {
        let value = self.function.values.push(Instruction { op, ty, flags, location: self.location });
        self.function.blocks[self.block].body.push(value);
        value
    }

    pub fn emit(&mut self, op: Op, ty: Type) -> Value {
        self.emit_with(op, ty, Flags::empty())
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.emit(Op::Unary(op, a), self.ty(a))
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        match (op, self.as_constant(a), self.as_constant(b)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) => a,
            (Mul | UMulHigh | And | Shl | LShr | AShr, Some(0), _) => a,
            (Add | Or | Xor, Some(0), _) | (Mul | UMulHigh | And, _, Some(0)) => b,
            _ => self.emit(Op::Binary(op, a, b), self.ty(a)),
        }
    }

    /// An operation whose second operand is a constant.
    pub fn binary_with(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_with(BinaryOp::Xor, a, u64::MAX)
    }

    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        match predicate {
            Predicate::Ult if a == b => self.constant(Type::Bool, 0),
            _ => self.emit(Op::Compare(predicate, a, b), Type::Bool),
        }
    }

    pub fn compare_with(&mut self, predicate: Predicate, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(predicate, a, b)
    }

    pub fn is_non_zero(&mut self, a: Value) -> Value {
        match *self.function.op(a) {
            _ if self.ty(a) == Type::Bool => a,
            Op::Const(bits) => self.constant(Type::Bool, (bits != 0).into()),
            Op::Cast(CastOp::ZeroExtend | CastOp::SignExtend, narrow) => self.is_non_zero(narrow),
            _ => self.compare_with(Predicate::Ne, a, 0),
        }
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.as_constant(condition) {
            _ if yes == no => yes,
            Some(0) => no,
            Some(_) => yes,
            None => self.emit(Op::Select(condition, yes, no), self.ty(yes)),
        }
    }

    pub fn select_all(&mut self, condition: Value, yes: &[Value], no: &[Value]) -> Scalars {
        yes.iter().zip(no).map(|(&yes, &no)| self.select(condition, yes, no)).collect()
    }

    pub fn cast(&mut self, op: CastOp, a: Value, ty: Type) -> Value {
        let from = self.ty(a);
        match (op, self.function.op(a)) {
            _ if from == ty => a,
            (CastOp::Truncate | CastOp::ZeroExtend | CastOp::Bits, &Op::Const(bits)) => self.constant(ty, bits),
            (CastOp::SignExtend, &Op::Const(bits)) => self.constant(ty, from.sign_extend(bits) as u64),
            (CastOp::Bits, Op::Unset) => self.leaf(Op::Unset, ty),
            (CastOp::Bits, &Op::Cast(CastOp::Bits, original)) if self.ty(original) == ty => original,
            _ => self.emit(Op::Cast(op, a), ty),
        }
    }

    /// Truncates or zero-extends.
    pub fn resize(&mut self, a: Value, ty: Type) -> Value {
        let op = if ty.bits() < self.ty(a).bits() { CastOp::Truncate } else { CastOp::ZeroExtend };
        self.cast(op, a, ty)
    }

    /// The bits of any scalar, as an integer.
    pub fn bits_of(&mut self, a: Value) -> Value {
        match self.ty(a) {
            Type::Bool => self.resize(a, Type::I8),
            ty => self.cast(CastOp::Bits, a, container(ty.bits())),
        }
    }

    /// Clears all but the low `bits`.
    pub fn mask(&mut self, a: Value, bits: u32) -> Value {
        match self.as_constant(a) {
            _ if bits >= self.ty(a).bits() => a,
            Some(constant) => self.constant(self.ty(a), constant & ((1 << bits) - 1)),
            None => self.binary_with(BinaryOp::And, a, (1 << bits) - 1),
        }
    }

    /// Splits an address into a base and a constant number of bytes.
    pub fn split_address(&self, address: Value) -> (Value, i64) {
        match *self.function.op(address) {
            Op::Offset { base, index, scale: 1 } => {
                self.function.signed_constant(index).map_or((address, 0), |bytes| (base, bytes))
            }
            _ => (address, 0),
        }
    }

    pub fn offset_by(&mut self, address: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return address;
        }
        let (base, earlier) = self.split_address(address);
        match earlier.wrapping_add(bytes) {
            0 => base,
            total => {
                let index = self.constant(Type::I64, total as u64);
                self.emit(Op::Offset { base, index, scale: 1 }, Type::Ptr)
            }
        }
    }
}
