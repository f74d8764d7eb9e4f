//! Adds up a thread's atomic additions in a small table, and makes one locked addition for each entry at the end.
//! Histograms then stop passing cache lines between cores.

use crate::asm::{Ty, Val, ins, put};
use crate::widener::Widener;
use softwarp_ir::analysis::{BlockOrder, Position};
use softwarp_ir::{Arena, BinaryOp, Kernel, Op, Order, Space, Type, Value};

/// Each entry is an address, or 0, and then the sum that is owed to it.
const ENTRIES: u32 = 1024;
const ENTRY_BYTES: u32 = 16;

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

impl Widener<'_> {
    pub fn open_tally(&mut self) {
        let (table, bytes) = (self.asm.register(Ty::PTR), ENTRIES * ENTRY_BYTES);
        self.asm.reserve(table, bytes.into());
        put!(self.asm, "call void @llvm.memset({table}, i8 0, i64 {bytes}, i1 false)");
        self.tally = Some(table);
    }

    /// Pointers to an entry's address and sum.
    fn entry(&mut self, table: Val, index: Val) -> (Val, Val) {
        let entry = ins!(self.asm, Ty::PTR, "getelementptr [{ENTRY_BYTES} x i8], {table}, {index}");
        (entry, self.asm.pointer_plus(entry, 8))
    }

    fn add_now(&mut self, address: Val, amount: Val) {
        let pointer = self.asm.pointer(address);
        ins!(self.asm, Ty::I32, "atomicrmw add {pointer}, {amount} monotonic");
    }

    /// An entry stays with the first address that asks for it: evicting costs more than it saves.
    pub fn add_to_tally(&mut self, table: Val, pointer: Val, amount: Val) {
        let address = self.asm.cast("ptrtoint", pointer, Type::I64);
        let word = self.asm.binary("lshr", address, Ty::I64.constant(2));
        let index = self.asm.and(word, Ty::I64.constant((ENTRIES - 1).into()));
        let (owner_field, sum_field) = self.entry(table, index);
        let (owner, sum) = (self.asm.load(Ty::I64, owner_field, 8), self.asm.load(Ty::I32, sum_field, 8));
        let is_ours = self.asm.compare("eq", owner, address);
        let is_free = self.asm.compare("eq", owner, Ty::I64.constant(0));
        let collect = |this: &mut Self| {
            let after = this.asm.add(sum, amount);
            this.asm.store(after, sum_field, 8);
        };
        let claim = |this: &mut Self| {
            this.asm.store(address, owner_field, 8);
            collect(this);
        };
        self.either(is_ours, collect, |this| this.either(is_free, claim, |this| this.add_now(address, amount)));
    }

    pub fn close_tally(&mut self) {
        let Some(table) = self.tally else { return };
        self.repeat(Ty::I64.constant(ENTRIES.into()), 1, &mut |this, index| {
            let (owner_field, sum_field) = this.entry(table, index);
            let (owner, sum) = (this.asm.load(Ty::I64, owner_field, 8), this.asm.load(Ty::I32, sum_field, 8));
            let is_owed = this.asm.is_nonzero(sum);
            this.when(is_owed, |this| this.add_now(owner, sum));
        });
    }
}
