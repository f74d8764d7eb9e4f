//! The forms in which values are held.

use super::FunctionPlan;
use crate::vector::{Element, Ty};
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{Op, Type, Value};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    /// Of a uniform value.
    Scalar,
    /// What a linear value is, or would be, in lane 0, as 64 bits.
    Base,
    /// Whether a value that is only mostly linear is linear in this row.
    Check,
    Vector,
    /// Of the leader of a pack, for all its members.
    Packed,
}

/// One form of one row of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Piece {
    pub value: Value,
    pub row: u32,
    pub form: Form,
}

impl FunctionPlan<'_> {
    /// The rows for which a value is computed.
    pub fn rows_of(&self, value: Value) -> Range<u32> {
        0..if self.facts.shape(value).rows { self.tile.rows } else { 1 }
    }

    /// The pieces from which every form of a value can be made.
    pub fn pieces(&self, value: Value) -> Vec<Piece> {
        let (value, forms): (_, &[Form]) = match (self.facts.packs.leader(value), self.facts.lanes(value)) {
            (Some(leader), _) => (leader, &[Form::Packed]),
            (_, Lanes::Uniform) => (value, &[Form::Scalar]),
            (_, Lanes::Linear(linear)) if linear.certain => (value, &[Form::Base]),
            (_, Lanes::Linear(_)) => (value, &[Form::Base, Form::Check, Form::Vector]),
            (_, Lanes::Varying) => (value, &[Form::Vector]),
        };
        self.rows_of(value).flat_map(|row| forms.iter().map(move |&form| Piece { value, row, form })).collect()
    }

    /// Those that are kept across a suspension. Of a value that went through a `Vary`, the rest follow from the vector.
    pub fn saved_pieces(&self, value: Value) -> Vec<Piece> {
        let function = self.facts.function;
        let source = if let Op::Keep(kept) = *function.op(value) { kept } else { value };
        let is_by_lane = matches!(function.op(source), Op::Vary(_));
        self.pieces(value)
            .into_iter()
            .filter(|piece| !is_by_lane || matches!(piece.form, Form::Vector | Form::Packed))
            .collect()
    }

    pub fn scalar_ty(&self, value: Value) -> Ty {
        Ty::holding(self.facts.function.ty(value))
    }

    pub fn vector_ty(&self, ty: Type) -> Ty {
        let element = if ty == Type::Bool { self.facts.program.target.mask } else { Element::holding(ty) };
        Ty { element, lanes: self.tile.lanes }
    }

    pub fn mask_ty(&self) -> Ty {
        self.vector_ty(Type::Bool)
    }

    pub fn piece_ty(&self, Piece { value, form, .. }: Piece) -> Ty {
        let vector = self.vector_ty(self.facts.function.ty(value));
        match form {
            Form::Scalar => self.scalar_ty(value),
            Form::Base => Ty::I64,
            Form::Check => Ty::BOOL,
            Form::Vector => vector,
            Form::Packed => vector.times(vector.lanes * self.facts.packs.members(value).len() as u32),
        }
    }
}
