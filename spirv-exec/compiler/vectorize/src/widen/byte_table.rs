//! Look-ups in a table of at most 256 bytes, such as a tone curve or an S-box. Byte shuffles look up a register of lanes
//! in each 16 bytes of the table, and the upper bits of the index choose among the results.

use super::address::{Reference, Terms};
use crate::asm::{Ty, Val};
use crate::facts::Facts;
use crate::widener::Widener;
use softwarp_ir::{BinaryOp, CastOp, Op, Type, Value};

/// What one shuffle can reach.
const ROW: u32 = 16;
const PAGE: i64 = 4096;

pub struct ByteTable {
    /// Whether all of it can be read, which is sure if it lies in the page that an active lane reads.
    pub is_readable: Val,
    start: Val,
    bytes: u32,
    index: Value,
}

impl Facts<'_> {
    /// If `term` is below 256: the narrowest value at hand that equals it, and the most that it can be.
    pub fn small_index(&self, term: Value) -> Option<(Value, u32)> {
        let function = self.function;
        let byte = |bits: i64| u8::try_from(bits).ok().map(u32::from);
        match *function.op(term) {
            Op::Cast(CastOp::ZeroExtend | CastOp::SignExtend, input) if self.floating[term] => {
                let is_byte = function.ty(input) == Type::I8;
                let whole =
                    (is_byte && function.op(term) == &Op::Cast(CastOp::ZeroExtend, input)).then_some((input, 255));
                self.small_index(input).map(|(_, largest)| (input, largest)).or(whole)
            }
            Op::Cast(CastOp::ZeroExtend, input) if function.ty(input) == Type::I8 => Some((term, 255)),
            Op::Binary(BinaryOp::And, _, mask) => Some((term, byte(function.signed_constant(mask)?)?)),
            Op::Binary(BinaryOp::LShr, _, shift) => {
                let left = i64::from(function.ty(term).bits()) - function.signed_constant(shift)?;
                ((1..=8).contains(&left) && left < function.ty(term).bits().into()).then(|| (term, (1 << left) - 1))
            }
            _ => None,
        }
    }
}

impl Widener<'_> {
    pub fn byte_table(&mut self, reference: &Reference) -> Option<ByteTable> {
        let (_, register) = self.unit.target.byte_shuffle?;
        let is_one_byte = reference.element.element == Type::I8 && reference.count == 1;
        if !is_one_byte || reference.is_watched() || self.is_compact() || self.layout.lanes < register {
            return None;
        }
        let Terms { shared, stride: 0, varying } = self.terms(reference.address) else { return None };
        let &[(term, 1)] = varying.as_slice() else { return None };
        let (index, largest) = self.facts.small_index(term)?;
        let (start, bytes) = (self.sum(&shared, reference), (largest + 1).next_power_of_two().max(ROW));
        let within = self.asm.and(start, Ty::I64.constant(PAGE - 1));
        let fits = self.asm.compare("ule", within, Ty::I64.constant(PAGE - i64::from(bytes)));
        Some(ByteTable { is_readable: self.asm.and(fits, reference.active.any), start, bytes, index })
    }

    pub fn load_from_byte_table(&mut self, table: &ByteTable, row: u32) -> Vec<Val> {
        let (shuffle, register) = self.unit.target.byte_shuffle.expect("there is a table only with a shuffle");
        let (indices, start) = (self.vector(table.index, row), self.asm.pointer(table.start));
        let indices = self.asm.resize(indices, Type::I8, false);
        let asm = &mut self.asm;
        let load_row = |offset: u32| {
            let pointer = asm.pointer_plus(start, offset.into());
            let bytes = asm.load(indices.ty.times(ROW), pointer, 1);
            asm.permute(bytes, (0..register).map(|lane| lane % ROW))
        };
        let rows: Vec<_> = (0..table.bytes).step_by(ROW as usize).map(load_row).collect();
        let look_up = |first: u32| {
            let index = asm.permute(indices, first..first + register);
            let column = asm.and(index, index.ty.constant((ROW - 1).into()));
            let mut found: Vec<_> = rows.iter().map(|&row| asm.intrinsic(shuffle, row.ty, &[row, column])).collect();
            for bit in ROW.ilog2()..table.bytes.ilog2() {
                let at_the_top = asm.binary("shl", index, index.ty.constant((7 - bit).into()));
                let is_set = asm.compare("slt", at_the_top, index.ty.constant(0));
                found = found.chunks(2).map(|pair| asm.select(is_set, pair[1], pair[0])).collect();
            }
            found[0]
        };
        let registers: Vec<_> = (0..indices.ty.lanes).step_by(register as usize).map(look_up).collect();
        vec![asm.concatenate(&registers)]
    }
}
