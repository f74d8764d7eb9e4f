//! Accesses at `id ^ distance`, as sorting networks and transforms make them. If the ids start at a multiple of the
//! width, each register's lanes reach one register's worth of memory, permuted.

use super::address::{Reference, Terms};
use crate::asm::{Ty, Val, put};
use crate::widener::Widener;
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{BinaryOp, CastOp, Op, Type, Value};

pub struct Butterfly {
    /// Whether the row has this form.
    pub holds: Val,
    /// Where each register of the row goes.
    pointers: Vec<Val>,
    /// Which element of its register each lane takes.
    picks: Val,
}

impl Widener<'_> {
    pub fn butterfly(&mut self, reference: &Reference) -> Option<Butterfly> {
        let (function, row, lanes) = (self.facts.function, reference.row, self.layout.lanes);
        let (size, target) = (reference.element.bytes(), self.unit.target);
        if reference.count != 1
            || reference.is_watched()
            || size != 4
            || target.permute.is_none()
            || lanes < target.native_lanes()
        {
            return None;
        }
        let Terms { shared, stride: 0, varying } = self.terms(reference.address) else { return None };
        let &[(term, scale)] = varying.as_slice() else { return None };
        let (index, signed) = match *function.op(term) {
            Op::Cast(cast @ (CastOp::SignExtend | CastOp::ZeroExtend), index) => (index, cast == CastOp::SignExtend),
            _ => (term, true),
        };
        let (id, distance) = self.as_exchange(index)?;
        if scale != 4 || !self.facts.floating[term] || !self.facts.floating[index] {
            return None;
        }

        let (first, distance) = (self.base(id, row, true), self.base(distance, row, true));
        let misalignment = self.asm.and(first, Ty::I64.constant((lanes - 1).into()));
        let mut holds = self.asm.compare("eq", misalignment, Ty::I64.constant(0));
        let has_room = if reference.is_own() { reference.active.any } else { self.all(reference.active.mask) };
        for condition in [self.check(id, row), has_room] {
            holds = self.asm.and(holds, condition);
        }
        let (base, per_register) = (self.sum(&shared, reference), target.native_lanes());
        let pointer = |lane: u32| {
            let own = self.asm.add_constant(first, lane.into());
            let other = self.asm.binary("xor", own, distance);
            let start = self.asm.and(other, Ty::I64.constant(-i64::from(per_register)));
            let start = self.asm.resize(start, function.ty(index), signed);
            let start = self.asm.resize(start, Type::I64, signed);
            let address = self.asm.multiply_add(start, Ty::I64.constant(scale), base);
            self.asm.pointer(address)
        };
        let pointers = (0..lanes).step_by(per_register as usize).map(pointer).collect();
        let within = self.asm.and(distance, Ty::I64.constant((per_register - 1).into()));
        let within = self.asm.resize(within, Type::I32, false);
        let within = self.asm.splat(within, per_register);
        Some(Butterfly { holds, pointers, picks: self.asm.binary("xor", within, within.ty.ramp(1)) })
    }

    /// The consecutive id and the uniform distance of `id ^ distance`.
    fn as_exchange(&self, index: Value) -> Option<(Value, Value)> {
        let Op::Binary(BinaryOp::Xor, a, b) = *self.facts.function.op(index) else { return None };
        let fits = |&(id, distance): &(Value, Value)| {
            self.shape(distance).lanes == Lanes::Uniform
                && matches!(self.shape(id).lanes, Lanes::Linear(linear) if linear.stride == 1)
        };
        [(a, b), (b, a)].into_iter().find(fits)
    }

    pub fn load_butterfly(&mut self, reference: &Reference, butterfly: &Butterfly) -> Vec<Val> {
        let register = |&pointer: &Val| {
            let stored = self.asm.load(reference.element.times(butterfly.picks.ty.lanes), pointer, reference.align());
            self.look_up(stored, butterfly.picks)
        };
        let registers: Vec<_> = butterfly.pointers.iter().map(register).collect();
        vec![self.asm.concatenate(&registers)]
    }

    pub fn store_butterfly(&mut self, reference: &Reference, butterfly: &Butterfly, value: Value) {
        let (vector, per_register) = (self.vector(value, reference.row), butterfly.picks.ty.lanes);
        let mask = Some(reference.active.mask).filter(|mask| reference.is_own() && !mask.is_ones());
        for (first, &pointer) in (0..).step_by(per_register as usize).zip(&butterfly.pointers) {
            // The permutation is its own inverse.
            let register = self.asm.permute(vector, first..first + per_register);
            let mut new = self.look_up(register, butterfly.picks);
            if let Some(mask) = mask {
                let part = self.asm.permute(mask, first..first + per_register);
                let part = self.asm.resize(part, butterfly.picks.ty.element, true);
                let (part, old) =
                    (self.look_up(part, butterfly.picks), self.asm.load(new.ty, pointer, reference.align()));
                new = self.blend(part, new, old);
            }
            put!(self.asm, "store volatile {new}, {pointer}, align {}", reference.align());
        }
    }
}
