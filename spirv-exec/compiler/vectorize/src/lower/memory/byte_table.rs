//! Look-ups in a small table of bytes. Byte shuffles look up a register of lanes in each 16 bytes of the table, and the
//! upper bits of the index choose among the results.

use super::Row;
use crate::plan::ByteTable;
use crate::vector::{Element, Opcode, Operand, SEGMENT_BYTES, Ty};
use softwarp_ir::Predicate;

/// What one shuffle can reach.
const SEGMENT: u32 = SEGMENT_BYTES as u32;
const PAGE: i64 = 4096;

pub fn guard(row: &Row, table: &ByteTable) -> Operand {
    let b = row.b;
    let within_page = b.and_constant(row.addresses.base(), PAGE - 1);
    b.and(b.compare_constant(Predicate::Ule, within_page, PAGE - i64::from(table.bytes)), row.addresses.active.any)
}

pub fn load(row: &Row, table: &ByteTable) -> Operand {
    let (b, (shuffle, register)) = (row.b, row.b.target.byte_shuffle.expect("the plan has seen to that"));
    let indices = b.resize_unsigned(row.values.vector(table.index, row.addresses.row), Element::I8);
    let start = b.pointer(row.addresses.base());
    let load_segment = |offset: u32| {
        let bytes = b.load(Ty::I8.times(SEGMENT), b.pointer_plus(start, offset.into()), 1);
        b.permute(bytes, (0..register).map(|lane| lane % SEGMENT))
    };
    let segments: Vec<_> = (0..table.bytes).step_by(SEGMENT as usize).map(load_segment).collect();
    let look_up = |index: Operand| {
        let column = b.and_constant(index, SEGMENT - 1);
        let mut found: Vec<_> = segments.iter().map(|&segment| b.intrinsic(shuffle, &[segment, column])).collect();
        for bit in SEGMENT.ilog2()..table.bytes.ilog2() {
            let is_set = b.compare_constant(Predicate::Slt, b.binary_constant(Opcode::Shl, index, 7 - bit), 0);
            found = found.chunks(2).map(|pair| b.select(is_set, pair[1], pair[0])).collect();
        }
        found[0]
    };
    b.concatenate(&Vec::from_iter(b.split(indices, register).into_iter().map(look_up)))
}
