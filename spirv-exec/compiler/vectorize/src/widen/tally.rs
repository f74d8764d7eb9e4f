//! Adds up a thread's atomic additions in memory of its own, and makes one locked addition for each sum at the end.
//! Histograms then stop passing cache lines between cores.

use super::lanes::ByLane;
use crate::asm::{Ty, Val, ins, put};
use crate::widener::Widener;
use softwarp_abi::launch::Worker;
use softwarp_ir::analysis::{BlockOrder, Position};
use softwarp_ir::{Arena, BinaryOp, Kernel, Op, Order, Space, Type, Value};
use std::mem::offset_of;

/// Sums are kept for whole blocks of memory, and a block's place among them follows from its address.
const BLOCK_BYTES: i64 = 1024;
const BLOCKS: i64 = 2048;
/// What the sums take at the end of the private arena. Only the blocks in use are touched.
pub const TALLY_BYTES: i64 = BLOCKS * BLOCK_BYTES;
/// The locked additions that a block gets before it is worth clearing and searching.
const REQUESTS: i64 = 16;

/// Whether nothing in the kernel could notice that its additions come late: they are its only atomic accesses
/// outside the group, they are relaxed, their results are unused, and no other access to such memory can follow one.
pub fn can_tally(kernel: &Kernel, order: &BlockOrder, used: &Arena<Value, bool>) -> bool {
    let function = kernel.entry();
    let (mut first_addition, mut last_other) = (None::<(Position, usize)>, (0, 0));
    for block in order.blocks() {
        for (index, &value) in (1..).zip(&function.blocks[block].body) {
            let op = function.op(value);
            match op.access().map(|(_, access)| access) {
                Some(access) if matches!(access.space, Space::Local | Space::Private | Space::Constant) => {}
                Some(access) if access.is_shared() => {
                    let is_addition = matches!(op, Op::Atomic { op: Some(BinaryOp::Add | BinaryOp::Sub), .. });
                    let is_plain = access.space == Space::Global && access.order == Some(Order::Relaxed);
                    if !is_addition || !is_plain || used[value] || function.ty(value) != Type::I32 {
                        return false;
                    }
                    let loop_start = order.enclosing(block).last().map(|id| (order.loops[id].first, 0));
                    first_addition.get_or_insert(loop_start.unwrap_or((order.position[block], index)));
                }
                None if matches!(op, Op::Fence(_)) => return false,
                None if !matches!(op, Op::Call(..) | Op::Host(..)) => {}
                _ => last_other = (order.position[block], index),
            }
        }
    }
    let shares = |callee: &softwarp_ir::Function| {
        callee.placed().any(|v| callee.op(v).access().is_some_and(|(_, a)| a.is_shared()))
    };
    first_addition.is_some_and(|first| first > last_other) && !kernel.functions.values().skip(1).any(shares)
}

/// Where a thread collects its additions.
#[derive(Clone, Copy)]
pub struct Tally {
    /// For each block of sums, the last address of the memory that it stands for, or else how often it was asked for.
    owners: Val,
    /// An address.
    sums: Val,
}

impl Widener<'_> {
    pub fn open_tally(&mut self) {
        let (owners, bytes) = (self.asm.register(Ty::PTR), 8 * BLOCKS as u64);
        self.asm.reserve(owners, bytes);
        put!(self.asm, "call void @llvm.memset({owners}, i8 0, i64 {bytes}, i1 false)");
        let arena = self.asm.field(Ty::I64, self.frame.worker, offset_of!(Worker, private_bytes));
        let end = self.asm.add(self.frame.harmless, arena);
        self.tally = Some(Tally { owners, sums: self.asm.add_constant(end, -TALLY_BYTES) });
    }

    fn sum_for(&mut self, tally: Tally, address: Val) -> Val {
        let offset = self.asm.and(address, Ty::I64.constant(TALLY_BYTES - 1));
        let sum = self.asm.add(tally.sums, offset);
        self.asm.pointer(sum)
    }

    fn add_now(&mut self, address: Val, amount: Val) {
        let pointer = self.asm.pointer(address);
        ins!(self.asm, Ty::I32, "atomicrmw add {pointer}, {amount} monotonic");
    }

    /// A block stays with the first memory that gets it: evicting costs more than it saves.
    pub fn add_to_tally(&mut self, tally: Tally, pointer: Val, amount: Val) {
        let address = self.asm.cast("ptrtoint", pointer, Type::I64);
        let number = self.asm.binary("lshr", address, Ty::I64.constant(BLOCK_BYTES.ilog2().into()));
        let index = self.asm.and(number, Ty::I64.constant(BLOCKS - 1));
        let field = ins!(self.asm, Ty::PTR, "getelementptr i64, {}, {index}", tally.owners);
        let (owner, last) = (self.asm.load(Ty::I64, field, 8), self.asm.or(address, Ty::I64.constant(BLOCK_BYTES - 1)));
        let is_ours = self.asm.compare("eq", owner, last);
        let collect = |this: &mut Self| {
            let sum = this.sum_for(tally, address);
            let before = this.asm.load(Ty::I32, sum, 4);
            let after = this.asm.add(before, amount);
            this.asm.store(after, sum, 4);
        };
        let ask = |this: &mut Self| {
            this.add_now(address, amount);
            let is_waiting = this.asm.compare("ult", owner, Ty::I64.constant(REQUESTS));
            let requests = this.asm.resize(is_waiting, Type::I64, false);
            let requests = this.asm.add(owner, requests);
            this.asm.store(requests, field, 8);
            let is_early = this.asm.compare("ne", owner, Ty::I64.constant(REQUESTS));
            this.either(
                is_early,
                |_| {},
                |this| {
                    let first = this.asm.add_constant(last, 1 - BLOCK_BYTES);
                    let block = this.sum_for(tally, first);
                    put!(this.asm, "call void @llvm.memset({block}, i8 0, i64 {BLOCK_BYTES}, i1 false)");
                    this.asm.store(last, field, 8);
                },
            );
        };
        self.either(is_ours, collect, ask);
    }

    pub fn close_tally(&mut self) {
        let Some(tally) = self.tally else { return };
        let ty = Ty::I32.times(16);
        self.repeat(Ty::I64.constant(BLOCKS), 1, &mut |this, index| {
            let field = ins!(this.asm, Ty::PTR, "getelementptr i64, {}, {index}", tally.owners);
            let owner = this.asm.load(Ty::I64, field, 8);
            let is_free = this.asm.compare("ule", owner, Ty::I64.constant(REQUESTS));
            let first = this.asm.add_constant(owner, 1 - BLOCK_BYTES);
            let mut pay_line = |this: &mut Self, offset| {
                let start = this.asm.add(first, offset);
                let line = this.sum_for(tally, start);
                let sums = this.asm.load(ty, line, 4);
                let owed = this.asm.is_nonzero(sums);
                this.each_lane(owed, |this, lane| {
                    let address = this.asm.multiply_add(lane, Ty::I64.constant(4), start);
                    let sum = this.pick(ByLane::Array { pointer: line, ty }, lane);
                    this.add_now(address, sum);
                });
            };
            this.either(
                is_free,
                |_| {},
                |this| this.repeat(Ty::I64.constant(BLOCK_BYTES), ty.bytes() as u32, &mut pay_line),
            );
        });
    }
}
