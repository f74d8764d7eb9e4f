//! Branches, and the conditionals and loops that are made of them.

use super::{Builder, Instruction, Label, Opcode, Operand, Promise, Ty};
use smallvec::smallvec;
use softwarp_ir::Predicate;

impl Builder<'_> {
    pub fn jump(&self, target: Label) {
        self.effect(Instruction::Jump(target));
    }

    /// Ends this block by going on in a new one.
    pub fn fall_into(&self, label: Label) {
        self.jump(label);
        self.start(label);
    }

    pub fn branch(&self, condition: Operand, yes: Label, no: Label) {
        assert_eq!(condition.ty, Ty::BOOL);
        self.effect(Instruction::Branch { condition, yes, no, is_likely: false });
    }

    pub fn branch_likely(&self, condition: Operand, yes: Label, no: Label) {
        assert_eq!(condition.ty, Ty::BOOL);
        self.effect(Instruction::Branch { condition, yes, no, is_likely: true });
    }

    /// Writes both sides of a condition that nearly always holds, and merges their results.
    pub fn likely_values(
        &self,
        condition: Operand,
        fast: impl FnOnce() -> Vec<Operand>,
        slow: impl FnOnce() -> Vec<Operand>,
    ) -> Vec<Operand> {
        if condition.is_ones() {
            return fast();
        }
        let [yes, no, done] = [(); 3].map(|()| self.label());
        self.branch_likely(condition, yes, no);
        self.start(yes);
        let (fast_results, fast_end) = (self.scoped(fast), self.current_block());
        self.jump(done);
        self.start(no);
        let (slow_results, slow_end) = (self.scoped(slow), self.current_block());
        self.fall_into(done);
        let merge = |(a, b): (Operand, Operand)| {
            assert_eq!(a.ty, b.ty);
            self.value(a.ty, Instruction::Phi(vec![(a, fast_end), (b, slow_end)]))
        };
        fast_results.into_iter().zip(slow_results).map(merge).collect()
    }

    /// The same with one result.
    pub fn likely_value(
        &self,
        condition: Operand,
        fast: impl FnOnce() -> Operand,
        slow: impl FnOnce() -> Operand,
    ) -> Operand {
        self.likely_values(condition, || vec![fast()], || vec![slow()])[0]
    }

    /// The same without results.
    pub fn likely(&self, condition: Operand, fast: impl FnOnce(), slow: impl FnOnce()) {
        fn without_results(write: impl FnOnce()) -> Vec<Operand> {
            write();
            Vec::new()
        }
        self.likely_values(condition, || without_results(fast), || without_results(slow));
    }

    /// For a condition that mostly holds.
    pub fn when(&self, condition: Operand, write: impl FnOnce()) {
        self.likely(condition, write, || {});
    }

    /// For a condition that mostly holds.
    pub fn unless(&self, condition: Operand, write: impl FnOnce()) {
        self.likely(condition, || {}, write);
    }

    /// Runs `body` for 0, `step`, 2 * `step`... below `end`, which is not 0.
    pub fn repeat(&self, end: Operand, step: u32, body: impl FnOnce(Operand)) {
        if end.as_constant().is_some_and(|end| end <= step.into()) {
            return body(Operand::word(0));
        }
        let [head, again, done] = [(); 3].map(|()| self.label());
        let (before, next) = (self.current_block(), self.register(Ty::I64));
        self.fall_into(head);
        let index = self.value(Ty::I64, Instruction::Phi(vec![(Operand::word(0), before), (next, again)]));
        body(index);
        self.fall_into(again);
        self.push(smallvec![next], Instruction::Binary(Opcode::Add, Promise::NoWrap, index, Operand::word(step)));
        self.branch(self.compare(Predicate::Ult, next, end), head, done);
        self.start(done);
    }

    /// Runs `body` for each lane of a mask, in order, with the lane's number as 64 bits.
    pub fn each_lane(&self, mask: Operand, body: impl FnOnce(Operand)) {
        let [head, again, done] = [(); 3].map(|()| self.label());
        let bits = self.bits(mask);
        let (before, next) = (self.current_block(), self.register(bits.ty));
        self.branch(self.compare_constant(Predicate::Ne, bits, 0), head, done);
        self.start(head);
        let left = self.value(bits.ty, Instruction::Phi(vec![(bits, before), (next, again)]));
        let lane = self.lowest_bit(left);
        self.scoped(|| body(lane));
        self.fall_into(again);
        let below = self.add_constant(left, -1);
        self.push(smallvec![next], Instruction::Binary(Opcode::And, Promise::None, left, below));
        self.branch(self.compare_constant(Predicate::Ne, next, 0), head, done);
        self.start(done);
    }
}
