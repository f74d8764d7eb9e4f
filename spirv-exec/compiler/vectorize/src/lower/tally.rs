//! A thread's own sums of atomic additions, which it adds to the shared memory when it has run its groups.

use super::frame::Frame;
use crate::plan::{TALLY_BLOCK_BYTES, TALLY_BLOCKS, TALLY_BYTES};
use crate::vector::{Builder, Element, Instruction, LaneArray, Opcode, Operand, Ty};
use softwarp_abi::launch::Worker;
use softwarp_ir::{BinaryOp, Order, Predicate};
use std::mem::offset_of;

/// The locked additions that a block gets before it is worth clearing and searching.
const REQUESTS: i64 = 16;

#[derive(Clone, Copy)]
pub struct Tally {
    /// For each block of sums, the last address of the memory that it stands for, or else how often it was asked for.
    owners: Operand,
    /// An address.
    sums: Operand,
}

impl Tally {
    pub fn open(frame: &Frame) -> Self {
        let (b, owners) = (frame.b, frame.b.stack(8 * TALLY_BLOCKS as u64));
        b.fill_with_zeros(owners, 8 * TALLY_BLOCKS);
        let end = b.add(frame.private_arena, b.field(Ty::I64, frame.worker, offset_of!(Worker, private_bytes)));
        Self { owners, sums: b.add_constant(end, -TALLY_BYTES) }
    }

    fn sum_for(self, b: &Builder, address: Operand) -> Operand {
        b.pointer(b.add(self.sums, b.and_constant(address, TALLY_BYTES - 1)))
    }

    /// A block stays with the first memory that gets it: evicting costs more than it saves.
    pub fn add(self, b: &Builder, pointer: Operand, amount: Operand) {
        let address = b.address(pointer);
        let block =
            b.and_constant(b.binary_constant(Opcode::LShr, address, TALLY_BLOCK_BYTES.ilog2()), TALLY_BLOCKS - 1);
        let field = b.index(self.owners, block, 8);
        let (owner, last) = (b.load(Ty::I64, field, 8), b.or(address, Operand::word(TALLY_BLOCK_BYTES - 1)));
        let collect = || {
            let sum = self.sum_for(b, address);
            b.store(b.add(b.load(Ty::I32, sum, 4), amount), sum, 4);
        };
        let ask = || {
            add_now(b, address, amount);
            let is_free = b.compare_constant(Predicate::Ult, owner, REQUESTS);
            b.store(b.add(owner, b.resize_unsigned(is_free, Element::I64)), field, 8);
            b.unless(b.compare_constant(Predicate::Ne, owner, REQUESTS), || {
                b.fill_with_zeros(self.sum_for(b, b.add_constant(last, 1 - TALLY_BLOCK_BYTES)), TALLY_BLOCK_BYTES);
                b.store(last, field, 8);
            });
        };
        b.likely(b.compare(Predicate::Eq, owner, last), collect, ask);
    }

    pub fn close(self, b: &Builder) {
        let line = Ty::I32.times(16);
        let pay_line = |start: Operand| {
            let pointer = self.sum_for(b, start);
            let owed = b.compare_constant(Predicate::Ne, b.load(line, pointer, 4), 0);
            b.each_lane(owed, |lane| {
                add_now(b, b.add(b.scale(lane, 4), start), LaneArray::Stored { pointer, ty: line }.get(b, lane));
            });
        };
        b.repeat(Operand::word(TALLY_BLOCKS), 1, |block| {
            let owner = b.load(Ty::I64, b.index(self.owners, block, 8), 8);
            b.unless(b.compare_constant(Predicate::Ule, owner, REQUESTS), || {
                let first = b.add_constant(owner, 1 - TALLY_BLOCK_BYTES);
                b.repeat(Operand::word(TALLY_BLOCK_BYTES), line.bytes() as u32, |offset| {
                    pay_line(b.add(first, offset))
                });
            });
        });
    }
}

fn add_now(b: &Builder, address: Operand, operand: Operand) {
    let pointer = b.pointer(address);
    b.value(Ty::I32, Instruction::Update { op: Some(BinaryOp::Add), pointer, operand, order: Order::Relaxed });
}
