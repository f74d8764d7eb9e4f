//! Packs: the components of a short vector in one vector, with each work-item's next to each other as in memory.

use super::address::Reference;
use super::mask::Active;
use crate::asm::{Ty, Val, ins};
use crate::widener::{Carried, Form, Widener};
use softwarp_abi::variant::RemarkKind;
use softwarp_ir::analysis::{Lanes, Tuple, incoming_tuple, operand_tuples};
use softwarp_ir::{BlockId, Op, Type, Value};

impl Widener<'_> {
    /// Any values in the form of a pack.
    pub fn packed(&mut self, tuple: &[Value], row: u32) -> Val {
        let (packs, count) = (&self.facts.packs, tuple.len() as u32);
        let elements = 0..self.layout.lanes * count;
        if let Some(leader) = packs.source(tuple) {
            let (pack, members) = (self.piece((leader, row, Form::Packed)), packs.members(leader));
            let place =
                |value: &Value| members.iter().position(|member| member == value).expect("it is a member") as u32;
            let picks = elements.map(|index| index / count * count + place(&tuple[(index % count) as usize]));
            return if members[..] == *tuple { pack } else { self.asm.permute(pack, picks) };
        }
        if tuple.iter().all(|&value| self.shape(value).lanes == Lanes::Uniform) {
            let scalars: Vec<_> = tuple.iter().map(|&value| self.scalar(value, row)).collect();
            let ty = self.vector_ty(self.facts.function.ty(tuple[0])).times(count);
            let held = |this: &mut Self, scalar: Val| {
                if scalar.ty == Ty::BOOL { this.asm.resize(scalar, ty.element, true) } else { scalar }
            };
            let scalars: Vec<_> = scalars.into_iter().map(|scalar| held(self, scalar)).collect();
            if scalars.iter().all(|&scalar| scalar == scalars[0]) {
                return self.asm.splat(scalars[0], elements.end);
            }
            let short = (0..)
                .zip(scalars)
                .fold(ty.undefined(), |short, (index, scalar)| self.asm.insert(short, scalar, Ty::I32.constant(index)));
            return self.asm.permute(short, elements.map(|index| index % count));
        }
        let vectors = self.vectors(tuple, row);
        if tuple.iter().all(|&value| value == tuple[0]) {
            self.repeat_lanes(vectors[0], count)
        } else {
            self.interleave(&vectors)
        }
    }

    /// Each lane `count` times in a row.
    pub fn repeat_lanes(&mut self, vector: Val, count: u32) -> Val {
        match vector.as_constant() {
            _ if count == 1 => vector,
            Some(value) => vector.ty.times(vector.ty.lanes * count).constant(value),
            None => self.asm.permute(vector, (0..vector.ty.lanes * count).map(|index| index / count)),
        }
    }

    /// Writes the instruction that a pack's members share.
    pub fn pack_instruction(&mut self, leader: Value) {
        let (function, members) = (self.facts.function, self.facts.packs.members(leader));
        for row in self.rows_of(leader) {
            let operands = |this: &mut Self| -> Vec<Val> {
                operand_tuples(function, members).iter().map(|tuple| this.packed(tuple, row)).collect()
            };
            let piece = (leader, row, Form::Packed);
            let result = match *function.op(leader) {
                Op::Phi(_) => self.take_incoming(piece),
                Op::Part(load, _) => self.parts[&(load, row)][0],
                Op::Keep(_) => {
                    let mask = self.facts.shapes.keeps_departed(leader).then(|| self.masks[row as usize]);
                    let kept = operands(self)[0];
                    self.merge_into(Carried::Value(piece), kept, mask)
                }
                _ => {
                    let operands = operands(self);
                    self.apply(leader, &operands)
                }
            };
            self.define(piece, result);
        }
    }

    /// What a pack of phis gets from a predecessor.
    pub fn packed_input(&mut self, leader: Value, from: BlockId, row: u32) -> Val {
        let tuple: Tuple = incoming_tuple(self.facts.function, self.facts.packs.members(leader), from);
        self.packed(&tuple, row)
    }

    pub fn load_pack(&mut self, reference: &Reference) -> Val {
        let ty = reference.element.times(self.layout.lanes * reference.count);
        if let Some(words) = as_words(reference) {
            let words = self.load_row(&words)[0];
            return ins!(self.asm, ty, "bitcast {words} to {ty}");
        }
        let (mask, apart) = (reference.active.mask, |this: &mut Self| vec![this.load_pieces(reference)]);
        if !self.is_contiguous(reference) {
            return apart(self)[0];
        }
        let has_room = if reference.is_own() { reference.active.any } else { self.all(mask) };
        let check = self.check(reference.address, reference.row);
        let fits = self.asm.and(check, has_room);
        let together = |this: &mut Self| {
            let first = this.first_address(reference);
            let pointer = this.asm.pointer(first);
            vec![this.asm.load(ty, pointer, reference.align())]
        };
        self.mostly(fits, together, apart)[0]
    }

    fn is_contiguous(&self, reference: &Reference) -> bool {
        let bytes = reference.element.times(reference.count).bytes() as i64;
        matches!(self.shape(reference.address).lanes, Lanes::Linear(linear) if linear.stride == bytes)
    }

    /// One load for each lane.
    fn load_pieces(&mut self, reference: &Reference) -> Val {
        let (piece, mask) = (reference.element.times(reference.count), reference.active.mask);
        self.remark(RemarkKind::Gather);
        if self.is_compact() {
            let (addresses, array) =
                (self.addresses(reference), self.lane_array(piece.times(piece.lanes * mask.ty.lanes)));
            self.each_lane(mask, |this, lane| {
                let pointer = this.lane_pointer(addresses, lane);
                let loaded = this.asm.load(piece, pointer, reference.align());
                this.put(array, lane, loaded);
            });
            return self.reload(array);
        }
        let is_strided = matches!(self.shape(reference.address).lanes, Lanes::Linear(linear) if linear.certain);
        let everyone = Active { mask: mask.ty.constant(-1), any: Val::TRUE };
        let (fits, active) = if is_strided { (self.all(mask), everyone) } else { (Val::TRUE, reference.active) };
        let unrolled = |this: &mut Self| {
            let pieces = this.load_lanes(&Reference { active, ..*reference }, piece);
            vec![this.asm.concatenate(&pieces)]
        };
        self.mostly(fits, unrolled, |this| vec![this.load_pieces(reference)])[0]
    }

    pub fn store_pack(&mut self, reference: &Reference, values: &[Value]) {
        let pack = self.packed(values, reference.row);
        let apart = |this: &mut Self| this.store_pieces(reference, pack);
        if !self.is_contiguous(reference) {
            return apart(self);
        }
        let together = |this: &mut Self| match as_words(reference) {
            Some(words) => {
                let ty = words.element.times(this.layout.lanes);
                let wide = ins!(this.asm, ty, "bitcast {pack} to {ty}");
                this.store_dense(&words, wide, false, &apart)
            }
            None => this.store_dense(reference, pack, false, &apart),
        };
        let check = self.check(reference.address, reference.row);
        let is_cold = self.is_failure_cold(reference.address);
        self.either(check, together, |this| {
            this.cold = is_cold;
            apart(this)
        });
    }

    pub fn store_pieces(&mut self, reference: &Reference, pack: Val) {
        self.remark(RemarkKind::Scatter);
        let (addresses, array) = (self.addresses(reference), self.spill(pack));
        self.each_lane_quickly(reference.active.mask, &|this, lane| {
            let (pointer, piece) =
                (this.lane_pointer(addresses, lane), this.pick_several(array, lane, reference.count));
            this.asm.store(piece, pointer, reference.align());
        });
    }
}

/// The same access with one integer for each lane, which can be masked and gathered, if the elements fit one.
fn as_words(reference: &Reference) -> Option<Reference> {
    let bytes = reference.element.times(reference.count).bytes();
    let word = [Type::I16, Type::I32, Type::I64].into_iter().find(|word| u64::from(word.bytes()) == bytes)?;
    Some(Reference { element: Ty::scalar(word), count: 1, ..*reference })
}
