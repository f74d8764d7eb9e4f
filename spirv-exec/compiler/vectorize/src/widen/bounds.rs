//! Conditions that compare a linear value with a uniform bound, such as `id < n`. Scalar code can decide them for a
//! whole row.

use crate::asm::{Ty, Val};
use crate::widener::Widener;
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{Op, Predicate, Query, Type, Value};

/// `rising` against `bound`, with both exact as 64-bit numbers.
struct Threshold {
    rising: Value,
    stride: i64,
    bound: Value,
    signed: bool,
    /// Whether the condition holds below the bound, at it, and above it.
    holds: [bool; 3],
}

impl Widener<'_> {
    fn threshold(&self, condition: Value) -> Option<Threshold> {
        use Predicate::*;
        let function = self.facts.function;
        let Op::Compare(predicate, a, b) = *function.op(condition) else { return None };
        let mut holds = match predicate {
            Eq => [false, true, false],
            Ne => [true, false, true],
            Ult | Slt => [true, false, false],
            Ule | Sle => [true, true, false],
            Ugt | Sgt => [false, false, true],
            Uge | Sge => [false, true, true],
            _ => return None,
        };
        let (rising, bound) = if self.shape(a).lanes == Lanes::Uniform { (b, a) } else { (a, b) };
        if rising == b {
            holds.reverse();
        }
        let (Lanes::Linear(linear), Lanes::Uniform) = (self.shape(rising).lanes, self.shape(bound).lanes) else {
            return None;
        };
        let signed = matches!(predicate, Slt | Sle | Sgt | Sge) || (matches!(predicate, Eq | Ne) && linear.signed);
        // Wider values could wrap within a row, unless they are ids.
        let is_exact = match *function.op(rising) {
            Op::Query(query, _) => query != Query::GlobalId || self.unit.small_ids,
            _ => function.ty(rising).bits() < 64 && linear.extends(signed),
        };
        (linear.certain && linear.stride > 0 && is_exact).then_some(Threshold {
            rising,
            stride: linear.stride,
            bound,
            signed,
            holds,
        })
    }

    /// How far the bound is above lane 0, cut to a range in which nothing overflows.
    fn headroom(&mut self, threshold: &Threshold, row: u32) -> Val {
        let (first, mut bound) =
            (self.base(threshold.rising, row, true), self.base(threshold.bound, row, threshold.signed));
        if self.facts.function.ty(threshold.bound) == Type::I64 {
            let far = 1 << 40;
            bound = self.asm.intrinsic(
                if threshold.signed { "smin" } else { "umin" },
                Ty::I64,
                &[bound, Ty::I64.constant(far)],
            );
            bound = self.asm.intrinsic("smax", Ty::I64, &[bound, Ty::I64.constant(-far)]);
        }
        self.asm.binary("sub", bound, first)
    }

    /// The outcome that whole tiles are likely to have when few work-items take part, and whether this tile has it.
    /// The condition's operands must be at hand.
    pub fn settled_early(&mut self, condition: Value) -> Option<(bool, Val)> {
        let threshold = self.threshold(condition)?;
        let above = threshold.holds[2];
        let mut settled = Val::TRUE;
        for row in self.rows_of(condition) {
            let headroom = self.headroom(&threshold, row);
            let is_past = self.asm.compare(
                if threshold.holds[1] == above { "sle" } else { "slt" },
                headroom,
                Ty::I64.constant(0),
            );
            settled = self.asm.and(settled, is_past);
        }
        Some((above, settled))
    }

    /// The mask of a condition on 64-bit ids, from a comparison of 32-bit lanes.
    pub fn narrow_comparison(&mut self, condition: Value, row: u32) -> Option<Val> {
        let threshold = self.threshold(condition).filter(|t| self.facts.function.ty(t.rising) == Type::I64)?;
        let headroom = self.headroom(&threshold, row);
        let end = Ty::I64.constant(threshold.stride * i64::from(self.layout.lanes));
        let headroom = self.asm.intrinsic("smin", Ty::I64, &[headroom, end]);
        let headroom = self.asm.intrinsic("smax", Ty::I64, &[headroom, Ty::I64.constant(-1)]);
        let bound = self.linear_vector(headroom, 0, Type::I32);
        let predicate = match threshold.holds {
            [false, true, false] => "eq",
            [true, false, true] => "ne",
            [true, at, _] => ["slt", "sle"][usize::from(at)],
            [false, at, _] => ["sgt", "sge"][usize::from(at)],
        };
        let truths = self.asm.compare(predicate, bound.ty.ramp(threshold.stride), bound);
        Some(self.mask_from(truths))
    }
}
