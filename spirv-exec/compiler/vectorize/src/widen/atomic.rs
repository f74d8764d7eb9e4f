//! Atomic operations. Lanes go in order. A work-group stays on one thread, so its own memory needs no lock, and lanes
//! that share an address make one locked operation together.

use super::address::Reference;
use crate::asm::{Ty, Val, ins};
use crate::widener::Widener;
use softwarp_abi::variant::RemarkKind;
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{Access, BinaryOp, Flags, Order, Value};

/// LLVM's name for an order, given the one to use for acquiring and releasing at once.
pub fn ordering(order: Order, both: &'static str) -> &'static str {
    match order {
        Order::Relaxed => "monotonic",
        Order::Acquire => "acquire",
        Order::Release => "release",
        Order::AcquireRelease => both,
        Order::Sequential => "seq_cst",
    }
}

/// The operation that merges the operands of several applications of `op`, if there is one.
fn merging(op: BinaryOp) -> Option<BinaryOp> {
    use BinaryOp::*;
    match op {
        Sub => Some(Add),
        Add | And | Or | Xor | UMin | UMax | SMin | SMax => Some(op),
        _ => None,
    }
}

impl Widener<'_> {
    fn atomic_reference(&mut self, result: Value, address: Value, access: Access, row: u32) -> Reference {
        let active = self.active(true, row);
        Reference { address, row, bytes: 0, element: self.scalar_ty(result), count: 1, access, active }
    }

    pub fn atomic(&mut self, result: Value, op: Option<BinaryOp>, address: Value, operand: Value, access: Access) {
        let is_shared_address = self.shape(address).lanes == Lanes::Uniform;
        for row in 0..self.layout.rows {
            let reference = self.atomic_reference(result, address, access, row);
            let old = match op.zip(op.and_then(merging)).filter(|_| is_shared_address) {
                Some((op, merge)) => self.merged_atomic(&reference, op, merge, operand),
                None => {
                    let operands = self.spill_value(operand, row);
                    self.atomic_by_lane(&reference, self.facts.used[result], &|this, pointer, lane| {
                        let operand = this.pick(operands, lane);
                        this.update(&reference, op, pointer, operand)
                    })
                }
            };
            self.define_row(result, row, old);
        }
    }

    fn merged_atomic(&mut self, reference: &Reference, op: BinaryOp, merge: BinaryOp, operand: Value) -> Val {
        let (operands, lanes) = (self.vector(operand, reference.row), self.layout.lanes);
        let operands = self.neutralize(merge, operands, reference.active.mask);
        let total = self.reduce(merge, operands);
        let pointer = self.safe_pointer(reference, 0);
        let old = self.update(reference, Some(op), pointer, total);
        // What the lanes before each one have added; dead code unless the old values are used.
        let sums = self.scan(merge, operands);
        let before = self.asm.shuffle(sums, Self::identity(merge, sums.ty), std::iter::once(lanes).chain(0..lanes - 1));
        let old = self.broadcast(old);
        self.binary(op, old, before, Flags::NONE)
    }

    fn atomic_by_lane(
        &mut self,
        reference: &Reference,
        is_used: bool,
        apply: &dyn Fn(&mut Self, Val, Val) -> Val,
    ) -> Val {
        self.remark(RemarkKind::Scalar);
        let addresses = self.addresses(reference);
        let olds = self.lane_array(reference.element.times(self.layout.lanes));
        let body = |this: &mut Self, lane| {
            let pointer = this.lane_pointer(addresses, lane);
            let old = apply(this, pointer, lane);
            if is_used {
                this.put(olds, lane, old);
            }
        };
        match reference.is_own() {
            true => self.each_lane_quickly(reference.active.mask, &body),
            false => self.each_lane(reference.active.mask, body),
        }
        self.reload(olds)
    }

    /// Gives the old element.
    fn update(&mut self, reference: &Reference, op: Option<BinaryOp>, pointer: Val, operand: Val) -> Val {
        let ty = reference.element;
        if reference.is_own() {
            let old = self.asm.load(ty, pointer, reference.align());
            let new = op.map_or(operand, |op| self.binary(op, old, operand, Flags::NONE));
            self.asm.store(new, pointer, reference.align());
            return old;
        }
        if let Some(table) = self.tally {
            let amount = if op == Some(BinaryOp::Sub) { self.asm.scale(operand, -1) } else { operand };
            self.add_to_tally(table, pointer, amount);
            return ty.constant(0);
        }
        let name = match op {
            None => "xchg".into(),
            Some(BinaryOp::SMin) => "min".into(),
            Some(BinaryOp::SMax) => "max".into(),
            Some(op) => op.to_string().replace('_', ""),
        };
        let order = ordering(reference.access.order.unwrap_or(Order::Relaxed), "acq_rel");
        let locked = |this: &mut Self| ins!(this.asm, ty, "atomicrmw volatile {name} {pointer}, {operand} {order}");
        use BinaryOp::*;
        if !matches!(op, Some(And | Or | UMin | UMax | SMin | SMax)) {
            return locked(self);
        }
        self.unless_idle(reference, pointer, locked, |this, old| {
            let new = op.map_or(operand, |op| this.binary(op, old, operand, Flags::NONE));
            this.asm.compare("eq", new, old)
        })
    }

    /// A relaxed operation that would leave the element as it is need only read it. That saves the lock, and lets
    /// cores share the cache line. Gives the old element.
    fn unless_idle(
        &mut self,
        reference: &Reference,
        pointer: Val,
        locked: impl FnOnce(&mut Self) -> Val,
        is_idle: impl FnOnce(&mut Self, Val) -> Val,
    ) -> Val {
        if reference.access.order.is_some_and(|order| order != Order::Relaxed) {
            return locked(self);
        }
        let ty = reference.element;
        let old = ins!(self.asm, ty, "load atomic volatile {ty}, {pointer} monotonic, align {}", ty.bytes());
        let is_idle = is_idle(self, old);
        self.mostly(is_idle, |_| vec![old], |this| vec![locked(this)])[0]
    }

    pub fn compare_exchange(&mut self, result: Value, address: Value, operands: [Value; 2], access: Access) {
        let order = access.order.unwrap_or(Order::Relaxed);
        let on_failure = ordering(if order == Order::Release { Order::Relaxed } else { order }, "acquire");
        for row in 0..self.layout.rows {
            let reference = self.atomic_reference(result, address, access, row);
            let operands = operands.map(|operand| self.spill_value(operand, row));
            let old = self.atomic_by_lane(&reference, true, &|this, pointer, lane| {
                let ([expected, new], ty) = (operands.map(|operand| this.pick(operand, lane)), reference.element);
                if reference.is_own() {
                    let old = this.asm.load(ty, pointer, reference.align());
                    let matches = this.asm.compare("eq", old, expected);
                    let kept = this.asm.select(matches, new, old);
                    this.asm.store(kept, pointer, reference.align());
                    return old;
                }
                let order = ordering(order, "acq_rel");
                let locked = |this: &mut Self| {
                    let pair =
                        ins!(this.asm, Ty::BOOL, "cmpxchg volatile {pointer}, {expected}, {new} {order} {on_failure}");
                    ins!(this.asm, ty, "extractvalue {{ {ty}, i1 }} {pair:#}, 0")
                };
                // One that expects a constant claims something, and mostly comes too late.
                if expected.as_constant().is_none() {
                    return locked(this);
                }
                this.unless_idle(&reference, pointer, locked, |this, old| this.asm.compare("ne", old, expected))
            });
            self.define_row(result, row, old);
        }
    }
}
