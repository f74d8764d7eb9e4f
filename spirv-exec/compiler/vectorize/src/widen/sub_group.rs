//! Operations across lanes. In a kernel that uses sub-groups, the tile is the sub-group.

use crate::asm::{Ty, Val};
use crate::widener::Widener;
use softwarp_ir::analysis::{Lanes, Shape};
use softwarp_ir::{BinaryOp, Combine, Flags, Type, Value};

impl Widener<'_> {
    /// All rows of a value as one vector.
    pub fn whole(&mut self, value: Value) -> Val {
        let rows: Vec<_> = (0..self.layout.rows).map(|row| self.vector(value, row)).collect();
        self.asm.concatenate(&rows)
    }

    pub fn whole_mask(&mut self) -> Val {
        self.asm.concatenate(&self.masks)
    }

    pub fn define_whole(&mut self, value: Value, whole: Val) {
        let lanes = self.layout.lanes;
        for row in self.rows_of(value) {
            let part =
                if whole.ty.lanes > lanes { self.asm.permute(whole, row * lanes..(row + 1) * lanes) } else { whole };
            self.define_row(value, row, part);
        }
    }

    pub fn ballot(&mut self, condition: Value) -> Val {
        let (votes, mask) = (self.whole(condition), self.whole_mask());
        let votes = self.asm.and(votes, mask);
        self.bits(votes)
    }

    pub fn shuffle(&mut self, value: Value, lane: Value) -> Val {
        let (whole, width) = (self.whole(value), self.layout.width());
        let is_bool = self.facts.function.ty(value) == Type::Bool;
        let whole = if is_bool { self.asm.resize(whole, Type::I32, true) } else { whole };
        let is_shared = self.shape(lane) == Shape { lanes: Lanes::Uniform, rows: false };
        let lane = if is_shared { self.scalar(lane, 0) } else { self.whole(lane) };
        let lane = self.asm.and(lane, lane.ty.constant((width - 1).into()));
        if is_shared {
            let element = self.asm.extract(whole, lane);
            return if is_bool { self.truths(element) } else { element };
        }
        let found = self.look_up(whole, lane);
        if is_bool { self.asm.resize(found, self.unit.target.mask, true) } else { found }
    }

    /// The elements of `table` that `picks` names.
    pub fn look_up(&mut self, table: Val, picks: Val) -> Val {
        let (per_register, element) = (self.unit.target.native_lanes(), table.ty.element);
        let permute = self.unit.target.permute.filter(|_| element.bits() == 32 && table.ty.lanes >= per_register);
        let Some(permute) = permute else {
            let (elements, picks_by_lane) = (self.spill(table), self.spill(picks));
            return (0..picks.ty.lanes).map(|lane| Ty::I32.constant(lane.into())).fold(
                table.ty.undefined(),
                |result, lane| {
                    let pick = self.pick(picks_by_lane, lane);
                    let found = self.pick(elements, pick);
                    self.asm.insert(result, found, lane)
                },
            );
        };
        let words = self.asm.cast("bitcast", table, Type::I32);
        let registers = |this: &mut Self, vector: Val| -> Vec<Val> {
            let firsts = (0..vector.ty.lanes).step_by(per_register as usize);
            firsts.map(|first| this.asm.permute(vector, first..first + per_register)).collect()
        };
        let (sources, mut results) = (registers(self, words), registers(self, picks));
        for picks in &mut results {
            let mut found = picks.ty.undefined();
            for (index, &source) in (0..).zip(&sources) {
                let candidates = self.asm.intrinsic(permute, picks.ty, &[source, *picks]);
                let is_reached = self.asm.compare("sge", *picks, picks.ty.constant(index * i64::from(per_register)));
                found = if index == 0 { candidates } else { self.asm.select(is_reached, candidates, found) };
            }
            *picks = found;
        }
        let words = self.asm.concatenate(&results);
        self.asm.cast("bitcast", words, element)
    }

    pub fn combine(&mut self, kind: Combine, op: BinaryOp, value: Value) -> Val {
        let (whole, mask) = (self.whole(value), self.whole_mask());
        let operands = self.neutralize(op, whole, mask);
        match kind {
            Combine::Reduce => self.reduce(op, operands),
            Combine::InclusiveScan => self.scan(op, operands),
        }
    }

    /// The operand that changes nothing.
    pub fn identity(op: BinaryOp, ty: Ty) -> Val {
        use BinaryOp::*;
        let sign = 1_i64 << (ty.element.bits() - 1);
        let one = match ty.element {
            Type::F16 => 0x3c00,
            Type::F32 => 1_f32.to_bits().into(),
            Type::F64 => 1_f64.to_bits() as i64,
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

    /// Puts the identity in the inactive lanes.
    pub fn neutralize(&mut self, op: BinaryOp, vector: Val, mask: Val) -> Val {
        self.blend(mask, vector, Self::identity(op, vector.ty))
    }

    pub fn reduce(&mut self, op: BinaryOp, mut vector: Val) -> Val {
        while vector.ty.lanes > 1 {
            let half = vector.ty.lanes / 2;
            let (low, high) = (self.asm.permute(vector, 0..half), self.asm.permute(vector, half..2 * half));
            vector = self.binary(op, low, high, Flags::NONE);
        }
        self.asm.lane(vector, 0)
    }

    pub fn scan(&mut self, op: BinaryOp, vector: Val) -> Val {
        let (lanes, identity) = (vector.ty.lanes, Self::identity(op, vector.ty));
        (0..lanes.ilog2()).fold(vector, |sums, level| {
            let picks = (0..lanes).map(|lane| lane.checked_sub(1 << level).unwrap_or(lanes));
            let earlier = self.asm.shuffle(sums, identity, picks);
            self.binary(op, earlier, sums, Flags::NONE)
        })
    }
}
