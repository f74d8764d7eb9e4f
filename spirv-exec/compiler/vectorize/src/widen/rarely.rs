//! Conditions that hardly ever hold, such as an offset past a buffer's end.

use crate::asm::{Ty, Val};
use crate::widener::Widener;
use softwarp_ir::analysis::{Lanes, Shape};
use softwarp_ir::{Op, Predicate, Value};

impl Widener<'_> {
    /// Whether the condition holds in some active lane.
    pub fn rarely(&mut self, condition: Value) -> Val {
        if self.shape(condition) == Shape::UNIFORM {
            return self.scalar(condition, 0);
        }
        let by_lanes = |this: &mut Self| {
            let count = this.layout.rows;
            let in_row = |row| {
                let holds = this.vector(condition, row);
                this.asm.and(holds, this.masks[row as usize])
            };
            let rows: Vec<_> = (0..count).map(in_row).collect();
            let union = this.union(&rows);
            vec![this.any(union)]
        };
        let mut fails = Val::TRUE;
        for row in self.rows_of(condition) {
            let Some(in_row) = self.surely_fails(condition, row) else { return by_lanes(self)[0] };
            fails = self.asm.and(fails, in_row);
        }
        self.mostly(fails, |_| vec![Ty::BOOL.constant(0)], by_lanes)[0]
    }

    /// A test in scalar code. A linear value is below a bound in every lane if it is in the first and the last.
    fn surely_fails(&mut self, condition: Value, row: u32) -> Option<Val> {
        if self.shape(condition).lanes == Lanes::Uniform {
            let holds = self.scalar(condition, row);
            return Some(self.asm.not(holds));
        }
        let function = self.facts.function;
        let Op::Compare(Predicate::Uge, rising, bound) = *function.op(condition) else { return None };
        let (Lanes::Linear(linear), Lanes::Uniform) = (self.shape(rising).lanes, self.shape(bound).lanes) else {
            return None;
        };
        if !self.facts.floating[condition] || function.ty(rising).bits() < 64 || linear.stride.unsigned_abs() >> 32 != 0
        {
            return None;
        }
        let (first, bound) = (self.base(rising, row, true), self.scalar(bound, row));
        let last = self.asm.add_constant(first, linear.stride * i64::from(self.layout.lanes - 1));
        // Below this, no row that starts and ends under the bound can wrap on its way.
        let bound = self.asm.intrinsic("umin", Ty::I64, &[bound, Ty::I64.constant(i64::MAX)]);
        let highest = self.asm.intrinsic("umax", Ty::I64, &[first, last]);
        let (is_below, is_linear) = (self.asm.compare("ult", highest, bound), self.check(rising, row));
        Some(self.asm.and(is_below, is_linear))
    }
}
