//! Addresses, loads, stores and atomics.

use crate::builder::Builder;
use crate::function::FunctionLifter;
use crate::integer::Int;
use crate::slots::{Scalars, Slot, Slots, container, integer_bits, slots, space};
use crate::{Result, unsupported};
use smallvec::smallvec;
use softwarp_ir::*;
use softwarp_llvm::{self as llvm, AtomicOp, Opcode, Ordering, TypeKind};

/// The most elements in one access.
const MAX_COUNT: u64 = 16;

/// An address, and how to touch it.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub access: Access,
}

/// Adjacent elements that one access covers.
#[derive(Clone, Copy)]
pub struct Run {
    pub offset: u64,
    pub ty: Type,
    pub count: u32,
}

fn runs_of(offset: u64, ty: Type, count: u64) -> impl Iterator<Item = Run> {
    (0..count).step_by(MAX_COUNT as usize).map(move |first| Run {
        offset: offset + first * u64::from(ty.bytes()),
        ty,
        count: (count - first).min(MAX_COUNT) as u32,
    })
}

/// Covers `size` bytes with integers of `unit` bytes, and the rest with smaller ones.
pub fn cover(start: u64, size: u64, unit: u64) -> Vec<Run> {
    let (mut runs, mut done) = (Vec::new(), 0);
    for unit in (0..=unit.ilog2()).rev().map(|power| 1 << power) {
        let count = (size - done) / unit;
        runs.extend(runs_of(start + done, container(8 * unit as u32), count));
        done += count * unit;
    }
    runs
}

fn run_slots(runs: &[Run]) -> Slots {
    runs.iter().flat_map(|run| std::iter::repeat_n(Slot::whole(run.ty), run.count as usize)).collect()
}

/// A member of a value that has no padding inside: its slots, and the accesses that cover it.
type Member = (Slots, Vec<Run>);

fn members(ty: llvm::Type, offset: u64, align: u32, all: &mut Vec<Member>) -> Result<()> {
    let slots = slots(ty)?;
    let is_plain = |slot: &Slot| slot.ty == slots[0].ty && slot.bits == 8 * slot.ty.bytes();
    let is_dense = |element: llvm::Type| slots.iter().all(is_plain) && element.size() == u64::from(slots[0].ty.bytes());
    match ty.kind() {
        _ if slots.is_empty() => {}
        TypeKind::Struct(fields) => {
            for (index, field) in fields.into_iter().enumerate() {
                members(field, offset + ty.offset_of(index), align, all)?;
            }
        }
        TypeKind::Array(element, count) if !is_dense(element) => {
            for index in 0..count as u64 {
                members(element, offset + index * element.size(), align, all)?;
            }
        }
        _ if slots.iter().all(is_plain) => {
            let runs = runs_of(offset, slots[0].ty, slots.len() as u64).collect();
            all.push((slots, runs));
        }
        _ => {
            let size = slots.iter().map(|slot| u64::from(slot.bits)).sum::<u64>().div_ceil(8);
            all.push((slots, cover(offset, size, align.min(4).into())));
        }
    }
    Ok(())
}

fn members_at(place: Place, ty: llvm::Type) -> Result<Vec<Member>> {
    let mut all = Vec::new();
    members(ty, 0, place.access.align, &mut all).map(|()| all)
}

fn order(ordering: Ordering) -> Option<Order> {
    use Ordering::*;
    Some(match ordering {
        LLVMAtomicOrderingNotAtomic => return None,
        LLVMAtomicOrderingUnordered | LLVMAtomicOrderingMonotonic => Order::Relaxed,
        LLVMAtomicOrderingAcquire => Order::Acquire,
        LLVMAtomicOrderingRelease => Order::Release,
        LLVMAtomicOrderingAcquireRelease => Order::AcquireRelease,
        LLVMAtomicOrderingSequentiallyConsistent => Order::Sequential,
    })
}

fn atomic_op(instruction: llvm::Value) -> Result<Option<BinaryOp>> {
    use {AtomicOp::*, BinaryOp::*};
    Ok(Some(match instruction.atomic_op() {
        LLVMAtomicRMWBinOpXchg => return Ok(None),
        LLVMAtomicRMWBinOpAdd => Add,
        LLVMAtomicRMWBinOpSub => Sub,
        LLVMAtomicRMWBinOpAnd => And,
        LLVMAtomicRMWBinOpOr => Or,
        LLVMAtomicRMWBinOpXor => Xor,
        LLVMAtomicRMWBinOpMax => SMax,
        LLVMAtomicRMWBinOpMin => SMin,
        LLVMAtomicRMWBinOpUMax => UMax,
        LLVMAtomicRMWBinOpUMin => UMin,
        LLVMAtomicRMWBinOpFAdd => FAdd,
        LLVMAtomicRMWBinOpFSub => FSub,
        LLVMAtomicRMWBinOpFMax => FMax,
        LLVMAtomicRMWBinOpFMin => FMin,
        _ => return unsupported(format_args!("the atomic operation `{instruction}`")),
    }))
}

impl Builder {
    fn displace(&mut self, place: Place, offset: u64) -> Place {
        let align = 1 << (u64::from(place.access.align) | offset).trailing_zeros();
        Place { address: self.offset_by(place.address, offset as i64), access: Access { align, ..place.access } }
    }

    pub fn load_runs(&mut self, place: Place, runs: &[Run]) -> Scalars {
        let mut values = Scalars::new();
        for &Run { offset, ty, count } in runs {
            let Place { address, access } = self.displace(place, offset);
            let load = self.emit(Op::Load { address, count, access }, ty);
            values.extend((0..count).map(|index| if count == 1 { load } else { self.emit(Op::Part(load, index), ty) }));
        }
        values
    }

    pub fn store_runs(&mut self, place: Place, runs: &[Run], values: &[Value]) {
        let mut values = values.iter().copied();
        for run in runs {
            let Place { address, access } = self.displace(place, run.offset);
            let values = values.by_ref().take(run.count as usize).collect();
            self.emit(Op::Store { address, values, access }, Type::Void);
        }
    }

    /// An index as the signed `I32` or `I64` that `Offset` takes. It extends an `I32` itself, so that step is dropped.
    fn address_index(&mut self, index: &Int) -> Value {
        let index = self.int_resize(index, if index.bits <= 32 { 32 } else { 64 }, true).limbs[0];
        match *self.function.op(index) {
            Op::Cast(CastOp::SignExtend, narrow) if self.ty(narrow) == Type::I32 => narrow,
            _ => index,
        }
    }
}

impl<'m> FunctionLifter<'_, 'm> {
    pub fn alloca(&mut self, alloca: llvm::Value<'m>) -> Result<Scalars> {
        let Some(count) = alloca.operand(0).integer() else { return unsupported("an array of variable length") };
        let size = alloca.allocated_type().size().saturating_mul(count);
        let variable = self.shared.add_variable(alloca.name(), size, alloca.alignment(), Storage::Private)?;
        Ok(smallvec![self.code.leaf(Op::Variable(variable), Type::Ptr)])
    }

    /// The variable steps in order, then all constant ones as one.
    pub fn element_address(&mut self, gep: llvm::Value<'m>) -> Result<Scalars> {
        let operands = gep.operands();
        self.map(&operands, |code, x| {
            let (mut address, mut bytes) = code.split_address(x[0][0]);
            let mut outer: Option<llvm::Type> = None;
            for (index, operand) in x.iter().zip(&operands).skip(1) {
                let index = code.address_index(&Int::new(index, integer_bits(operand.ty())?));
                let known = code.function.signed_constant(index);
                let element = match (outer.map(|ty| (ty, ty.kind())), known) {
                    (None, _) => gep.indexed_type(),
                    (Some((_, TypeKind::Array(element, _) | TypeKind::Vector(element, _))), _) => element,
                    (Some((record, TypeKind::Struct(fields))), Some(field)) => {
                        bytes = bytes.wrapping_add(record.offset_of(field as usize) as i64);
                        outer = Some(fields[field as usize]);
                        continue;
                    }
                    _ => return unsupported(format_args!("the address `{gep}`")),
                };
                match (known, element.size() as i64) {
                    (Some(index), scale) => bytes = bytes.wrapping_add(index.wrapping_mul(scale)),
                    (None, 0) => {}
                    (None, scale) => address = code.emit(Op::Offset { base: address, index, scale }, Type::Ptr),
                }
                outer = Some(element);
            }
            Ok(smallvec![code.offset_by(address, bytes)])
        })
    }

    pub fn memory(&mut self, instruction: llvm::Value<'m>, opcode: Opcode) -> Result<Scalars> {
        let (operands, order) = (instruction.operands(), order(instruction.ordering()));
        if opcode == Opcode::LLVMFence {
            self.code.emit(Op::Fence(order.unwrap_or(Order::Sequential)), Type::Void);
            return Ok(Scalars::new());
        }
        let (pointer, ty) = match opcode {
            Opcode::LLVMLoad => (operands[0], instruction.ty()),
            Opcode::LLVMStore => (operands[1], operands[0].ty()),
            _ => (operands[0], operands[1].ty()),
        };
        if order.is_some() && slots(ty)?.len() != 1 {
            return unsupported(format_args!("an atomic access to `{ty}`"));
        }
        let (align, volatile) = (instruction.alignment(), instruction.is_volatile());
        let access = Access { space: space(pointer.ty())?, align, volatile, order };
        let place = Place { address: self.scalar(pointer)?, access };
        match opcode {
            Opcode::LLVMLoad => self.load(place, ty),
            Opcode::LLVMStore => self.store(place, operands[0]).map(|()| Scalars::new()),
            Opcode::LLVMAtomicRMW => self.read_modify_write(place, atomic_op(instruction)?, operands[1]),
            _ => self.compare_exchange(place, operands[1], operands[2]),
        }
    }

    fn load(&mut self, place: Place, ty: llvm::Type) -> Result<Scalars> {
        let mut scalars = Scalars::new();
        for (slots, runs) in members_at(place, ty)? {
            let loaded = self.code.load_runs(place, &runs);
            scalars.extend(self.code.repack(&loaded, &run_slots(&runs), 0, &slots));
        }
        Ok(scalars)
    }

    fn store(&mut self, place: Place, value: llvm::Value<'m>) -> Result<()> {
        let (scalars, mut done) = (self.scalars(value)?, 0);
        for (slots, runs) in members_at(place, value.ty())? {
            let values = self.code.repack(&scalars[done..], &slots, 0, &run_slots(&runs));
            self.code.store_runs(place, &runs, &values);
            done += slots.len();
        }
        Ok(())
    }

    fn read_modify_write(&mut self, place: Place, op: Option<BinaryOp>, operand: llvm::Value<'m>) -> Result<Scalars> {
        let (Place { address, access }, operand) = (place, self.scalar(operand)?);
        let value = if op.is_none() { self.code.bits_of(operand) } else { operand };
        let old = self.code.emit(Op::Atomic { op, address, value, access }, self.code.ty(value));
        Ok(smallvec![self.code.cast(CastOp::Bits, old, self.code.ty(operand))])
    }

    fn compare_exchange(&mut self, place: Place, expected: llvm::Value<'m>, value: llvm::Value<'m>) -> Result<Scalars> {
        let (Place { address, access }, expected, value) = (place, self.scalar(expected)?, self.scalar(value)?);
        let ty = self.code.ty(value);
        let [expected, value] = [expected, value].map(|operand| self.code.bits_of(operand));
        let old = self.code.emit(Op::CompareExchange { address, expected, value, access }, self.code.ty(value));
        Ok(smallvec![self.code.cast(CastOp::Bits, old, ty), self.code.compare(Predicate::Eq, old, expected)])
    }
}
