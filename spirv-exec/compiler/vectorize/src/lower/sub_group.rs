//! Operations across lanes. In a kernel that uses sub-groups, the tile is the sub-group.

use super::arithmetic::Arithmetic;
use super::block::Site;
use crate::technique::Technique;
use crate::vector::{Cast, Element, Intrinsic, LaneArray, Operand, Ty};
use softwarp_ir::analysis::Shape;
use softwarp_ir::{BinaryOp, Combine, Predicate, Type, Value};

#[derive(Clone, Copy)]
pub struct SubGroup<'a>(pub Site<'a>);

impl SubGroup<'_> {
    pub fn ballot(self, condition: Value) -> Operand {
        let Site { b, values, .. } = self.0;
        values.frame.count(Technique::Ballot);
        b.bits(b.and(values.whole(condition), self.0.whole_mask()))
    }

    pub fn shuffle(self, value: Value, lane: Value) -> Operand {
        let Site { b, values, .. } = self.0;
        values.frame.count(Technique::Shuffle);
        let (whole, is_bool) = (values.whole(value), values.facts.function.ty(value) == Type::Bool);
        let whole = if is_bool { b.resize_signed(whole, Element::I32) } else { whole };
        let last = values.plan.tile.width() - 1;
        if values.facts.shape(lane) == Shape::UNIFORM {
            let element = b.extract(whole, b.and_constant(values.scalar(lane, 0), last));
            return if is_bool { b.truths(element) } else { element };
        }
        let picks = b.and_constant(values.whole(lane), last);
        let fills_registers = whole.ty.element.bits() == 32 && whole.ty.lanes >= b.target.native_lanes();
        let found = match b.target.permute {
            Some(permute) if fills_registers && values.frame.uses(Technique::PermuteRegisters) => {
                self.look_up_in_registers(permute, whole, picks)
            }
            _ => {
                let (table, lanes) = (LaneArray::spill(b, whole), 0..picks.ty.lanes);
                let picks = LaneArray::spill(b, picks);
                b.vector_of(&Vec::from_iter(lanes.map(|lane| table.get(b, picks.get(b, Operand::word(lane))))))
            }
        };
        if is_bool { b.resize_signed(found, b.target.mask) } else { found }
    }

    /// Looks in each register of the table, and keeps what the last one that a pick reaches has.
    fn look_up_in_registers(self, permute: Intrinsic, table: Operand, picks: Operand) -> Operand {
        let (b, per_register) = (self.0.b, self.0.b.target.native_lanes());
        let sources = b.split(b.cast(Cast::Bitcast, table, Element::I32), per_register);
        let look_up = |picks: Operand| {
            (1..).zip(&sources[1..]).fold(b.intrinsic(permute, &[sources[0], picks]), |found, (index, &source)| {
                let candidates = b.intrinsic(permute, &[source, picks]);
                b.select(b.compare_constant(Predicate::Sge, picks, index * per_register), candidates, found)
            })
        };
        let found: Vec<_> = b.split(picks, per_register).into_iter().map(look_up).collect();
        b.cast(Cast::Bitcast, b.concatenate(&found), table.ty.element)
    }

    pub fn combine(self, kind: Combine, op: BinaryOp, value: Value) -> Operand {
        self.0.values.frame.count(Technique::Combine);
        let operands = self.neutralize(op, self.0.values.whole(value), self.0.whole_mask());
        match kind {
            Combine::Reduce => self.reduce(op, operands),
            Combine::InclusiveScan => self.scan(op, operands),
        }
    }

    /// Puts the identity in the idle lanes.
    pub fn neutralize(self, op: BinaryOp, vector: Operand, mask: Operand) -> Operand {
        self.0.b.blend(mask, vector, identity(op, vector.ty))
    }

    pub fn reduce(self, op: BinaryOp, mut vector: Operand) -> Operand {
        while vector.ty.lanes > 1 {
            let (low, high) = self.0.b.halves(vector);
            vector = Arithmetic(self.0.values.frame).binary(op, low, high);
        }
        self.0.b.first_lane(vector)
    }

    pub fn scan(self, op: BinaryOp, vector: Operand) -> Operand {
        let add_earlier =
            |sums, level: u32| Arithmetic(self.0.values.frame).binary(op, self.shift_up(op, sums, 1 << level), sums);
        (0..vector.ty.lanes.ilog2()).fold(vector, add_earlier)
    }

    /// Each lane gets what the one `distance` before it has, or else the identity.
    pub fn shift_up(self, op: BinaryOp, vector: Operand, distance: u32) -> Operand {
        let lanes = vector.ty.lanes;
        self.0.b.shuffle(
            vector,
            identity(op, vector.ty),
            (0..lanes).map(|lane| lane.checked_sub(distance).unwrap_or(lanes)),
        )
    }
}

/// The operand that changes nothing.
fn identity(op: BinaryOp, ty: Ty) -> Operand {
    use BinaryOp::*;
    let sign = 1_i64 << (ty.element.bits() - 1);
    let one = match ty.element {
        Element::Half => 0x3c00,
        Element::Float => 1_f32.to_bits().into(),
        Element::Double => 1_f64.to_bits() as i64,
        _ => 1,
    };
    ty.constant(match op {
        Mul | FMul => one,
        And | UMin => -1,
        // As a real, this is a NaN.
        SMin | FMin | FMax => !sign,
        SMax | FAdd => sign,
        _ => 0,
    })
}
