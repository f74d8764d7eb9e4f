//! `memcpy`, `memmove` and `memset`, as loads and stores.
//!
//! Elements are as large as the alignment allows, up to 4 bytes: that is what most fields are, so a private struct
//! keeps one element size and can be interleaved by lane.

use crate::Result;
use crate::builder::Builder;
use crate::function::FunctionLifter;
use crate::memory::{Place, Run, cover};
use crate::slots::{Scalars, space};
use softwarp_ir::*;
use softwarp_llvm::{self as llvm, Position};

const MAX_UNIT: u32 = 4;
/// The most elements that are moved without a loop.
const MAX_UNROLLED: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryIntrinsic {
    Copy,
    Move,
    Fill,
}

#[derive(Clone, Copy)]
enum Source {
    Memory(Place),
    Byte(Value),
}

impl<'m> FunctionLifter<'_, 'm> {
    pub fn transfer(&mut self, call: llvm::Value<'m>, kind: MemoryIntrinsic) -> Result<()> {
        let operands = call.operands();
        let mut place = |argument: usize| -> Result<Place> {
            let align = call.number_attribute(Position::Parameter(argument), "align").unwrap_or(1).min(1 << 16) as u32;
            // The last operand says whether the accesses are volatile.
            let volatile = operands[3].integer() == Some(1);
            let access = Access { space: space(operands[argument].ty())?, align, volatile, order: None };
            Ok(Place { address: self.scalar(operands[argument])?, access })
        };
        let (target, from) = (place(0)?, place(1)?);
        let (source, align) = match kind {
            MemoryIntrinsic::Fill => (Source::Byte(from.address), target.access.align),
            _ => (Source::Memory(from), target.access.align.min(from.access.align)),
        };
        let size = self.scalar(operands[2])?;
        let size = self.code.resize(size, Type::I64);
        self.code.transfer(kind, target, source, size, align.min(MAX_UNIT).into());
        Ok(())
    }
}

impl Builder {
    fn transfer(&mut self, kind: MemoryIntrinsic, target: Place, source: Source, size: Value, unit: u64) {
        let known = self.as_constant(size);
        if let Some(size) = known.filter(|size| size / unit <= MAX_UNROLLED) {
            return self.move_runs(target, source, &cover(0, size, unit));
        }
        let zero = self.constant(Type::I64, 0);
        // A tail would have to go first or last, by the direction of the move, so a move's unit divides its size.
        let largest_dividing_unit = 1 << (known.unwrap_or(1) | unit).trailing_zeros();
        let unit = if kind == MemoryIntrinsic::Move { largest_dividing_unit } else { unit };
        let count = match known {
            Some(size) => self.constant(Type::I64, size / unit),
            None => self.binary_with(BinaryOp::LShr, size, unit.ilog2().into()),
        };
        self.move_in_loop(kind, target, source, zero..count, unit);
        match known {
            Some(size) => self.move_runs(target, source, &cover(size - size % unit, size % unit, unit)),
            None if self.zero_bits(size) < unit.ilog2() => {
                let done = self.binary_with(BinaryOp::And, size, !(unit - 1));
                self.move_in_loop(kind, target, source, done..size, 1);
            }
            None => {}
        }
    }

    /// How many low bits of a size are sure to be zero.
    fn zero_bits(&self, size: Value) -> u32 {
        let constant = |value| self.as_constant(value);
        match *self.function.op(size) {
            Op::Binary(BinaryOp::Shl, _, count) => constant(count).map_or(0, |count| count as u32),
            Op::Binary(BinaryOp::Mul | BinaryOp::And, _, factor) => constant(factor).map_or(0, u64::trailing_zeros),
            Op::Cast(CastOp::ZeroExtend | CastOp::SignExtend, narrow) => self.zero_bits(narrow),
            _ => 0,
        }
    }

    /// Reads everything before it writes, so the two may overlap.
    fn move_runs(&mut self, target: Place, source: Source, runs: &[Run]) {
        let values = match source {
            Source::Memory(place) => self.load_runs(place, runs),
            Source::Byte(byte) => {
                runs.iter().flat_map(|run| Scalars::from_elem(self.spread(byte, run.ty), run.count as usize)).collect()
            }
        };
        self.store_runs(target, runs, &values);
    }

    /// An integer with `byte` in each of its bytes.
    fn spread(&mut self, byte: Value, ty: Type) -> Value {
        const ONES: u64 = u64::MAX / 0xff;
        match *self.function.op(byte) {
            _ if ty == Type::I8 => byte,
            Op::Const(bits) => self.constant(ty, bits * ONES),
            Op::Unset => self.leaf(Op::Unset, ty),
            _ => {
                let wide = self.resize(byte, ty);
                self.binary_with(BinaryOp::Mul, wide, ONES)
            }
        }
    }

    fn move_in_loop(
        &mut self,
        kind: MemoryIntrinsic,
        target: Place,
        source: Source,
        range: std::ops::Range<Value>,
        unit: u64,
    ) {
        let (before, body, after) = (self.block, self.new_block(), self.new_block());
        let exit = match self.as_constant(range.end) {
            Some(_) => Exit::Jump(body),
            None => {
                Exit::Branch { condition: self.compare(Predicate::Ult, range.start, range.end), yes: body, no: after }
            }
        };
        self.finish_block(exit);
        self.block = body;
        let step = self.emit(Op::Phi(Vec::new()), Type::I64);
        let one = self.constant(Type::I64, 1);
        let next = self.emit_with(
            Op::Binary(BinaryOp::Add, step, one),
            Type::I64,
            Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP,
        );
        self.function.values[step].op = Op::Phi(vec![(before, range.start), (body, next)]);
        let index = match source {
            Source::Memory(from) if kind == MemoryIntrinsic::Move => {
                let backwards = self.compare(Predicate::Ugt, target.address, from.address);
                let mirrored = self.binary(BinaryOp::Sub, range.end, next);
                self.select(backwards, mirrored, step)
            }
            _ => step,
        };
        let mut element = |place: Place| Place {
            address: self.emit(Op::Offset { base: place.address, index, scale: unit as i64 }, Type::Ptr),
            access: Access { align: unit as u32, ..place.access },
        };
        let target = element(target);
        let source = if let Source::Memory(from) = source { Source::Memory(element(from)) } else { source };
        self.move_runs(target, source, &cover(0, unit, unit));
        let condition = self.compare(Predicate::Ult, next, range.end);
        self.finish_block(Exit::Branch { condition, yes: body, no: after });
        self.block = after;
    }
}
