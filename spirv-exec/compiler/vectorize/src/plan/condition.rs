//! Chooses how each branch is done, and finds the conditions that scalar code can decide for a whole row.

use crate::analysis::{Facts, is_rare};
use crate::technique::Technique;
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{BlockId, Exit, Op, Predicate, Query, Value};

#[derive(Clone, Copy)]
pub enum Branch {
    /// The whole tile goes one way.
    Uniform,
    /// The same, and hardly ever the first.
    Rare,
    /// Lanes go both ways, under masks. With a threshold, a tile that is wholly past it goes one way at once: those
    /// are most, when few work-items take part.
    Divergent(Option<Threshold>),
}

impl Branch {
    pub fn of(facts: &Facts, block: BlockId) -> Option<Self> {
        let Exit::Branch { condition, .. } = facts.function.blocks[block].exit else { return None };
        Some(if facts.shapes.divergent[block] {
            let has_operands_at_hand = facts.rematerialized[condition];
            let threshold = Threshold::of(facts, condition).filter(|_| has_operands_at_hand);
            Self::Divergent(threshold.filter(|_| facts.allows(Technique::SettleEarly)))
        } else if is_rare(facts.function, condition) {
            Self::Rare
        } else {
            Self::Uniform
        })
    }
}

/// A comparison such as `id < n`, of a value that rises from lane to lane with a uniform bound. Both are exact as
/// 64-bit numbers, and `rising` is far from their limits.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub rising: Value,
    pub stride: i64,
    pub bound: Value,
    pub signed: bool,
    pub holds_below: bool,
    pub holds_at: bool,
    pub holds_above: bool,
}

impl Threshold {
    pub fn of(facts: &Facts, condition: Value) -> Option<Self> {
        use Predicate::*;
        let function = facts.function;
        let Op::Compare(predicate, a, b) = *function.op(condition) else { return None };
        let [if_less, holds_at, if_greater] = match predicate {
            Eq => [false, true, false],
            Ne => [true, false, true],
            Ult | Slt => [true, false, false],
            Ule | Sle => [true, true, false],
            Ugt | Sgt => [false, false, true],
            Uge | Sge => [false, true, true],
            _ => return None,
        };
        let (rising, linear, bound, holds_below, holds_above) = match (facts.lanes(a), facts.lanes(b)) {
            (Lanes::Linear(linear), Lanes::Uniform) => (a, linear, b, if_less, if_greater),
            (Lanes::Uniform, Lanes::Linear(linear)) => (b, linear, a, if_greater, if_less),
            _ => return None,
        };
        let signed =
            if matches!(predicate, Eq | Ne) { linear.signed } else { matches!(predicate, Slt | Sle | Sgt | Sge) };
        // Values of 64 bits could wrap within a row, unless they are ids.
        let is_exact = match *function.op(rising) {
            Op::Query(query, _) => query != Query::GlobalId || facts.program.options.range.small_ids,
            _ => function.ty(rising).bits() < 64 && linear.extends(signed),
        };
        let stride = linear.stride;
        (linear.certain && stride > 0 && is_exact).then_some(Self {
            rising,
            stride,
            bound,
            signed,
            holds_below,
            holds_at,
            holds_above,
        })
    }

    /// The same comparison of signed numbers, with `rising` first.
    pub fn signed_predicate(&self) -> Predicate {
        match (self.holds_below, self.holds_at, self.holds_above) {
            (false, true, false) => Predicate::Eq,
            (true, false, true) => Predicate::Ne,
            (true, false, _) => Predicate::Slt,
            (true, true, _) => Predicate::Sle,
            (false, false, _) => Predicate::Sgt,
            (false, true, _) => Predicate::Sge,
        }
    }
}

/// A rare condition `offset >= bound` on a linear offset of 64 bits. It fails in every lane if it does in the first and
/// the last, since a row of such strides cannot wrap around and come back.
#[derive(Clone, Copy)]
pub struct EndsTest {
    pub offset: Value,
    pub stride: i64,
    pub bound: Value,
}

impl EndsTest {
    pub fn of(facts: &Facts, condition: Value) -> Option<Self> {
        let Op::Compare(Predicate::Uge, offset, bound) = *facts.function.op(condition) else { return None };
        let (Lanes::Linear(linear), Lanes::Uniform) = (facts.lanes(offset), facts.lanes(bound)) else { return None };
        let suits = facts.function.ty(offset).bits() == 64 && linear.stride.unsigned_abs() < 1 << 32;
        (suits && facts.rematerialized[condition] && facts.allows(Technique::TestEnds)).then_some(Self {
            offset,
            stride: linear.stride,
            bound,
        })
    }
}
