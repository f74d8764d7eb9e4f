//! Gives a value in the form that a user needs, and carries values between blocks.

use super::arithmetic::Arithmetic;
use super::frame::Frame;
use super::leaves::Leaves;
use super::{condition, linear};
use crate::analysis::Facts;
use crate::plan::{Form, FunctionPlan, Piece};
use crate::vector::{Builder, Element, Operand, Scope, Slot, Ty};
use rustc_hash::FxHashMap;
use softwarp_ir::analysis::{Lanes, Position, Shape};
use softwarp_ir::{Op, Value};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// What is carried from block to block, in a slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carried {
    Value(Piece),
    /// A phi's value, on its way from the predecessors.
    Incoming(Piece),
    /// The lanes of a row that wait at a node.
    Waiting(Position, u32),
    /// One of the function's results.
    Result(usize),
}

/// The values of one tile, on one way through the function.
pub struct Values<'a> {
    pub b: &'a Builder<'a>,
    pub frame: &'a Frame<'a>,
    pub plan: &'a FunctionPlan<'a>,
    pub facts: &'a Facts<'a>,
    pub leaves: Leaves<'a>,
    /// What has been computed, and where.
    known: RefCell<FxHashMap<Piece, (Operand, Scope)>>,
    slots: RefCell<BTreeMap<Carried, Slot>>,
}

impl<'a> Values<'a> {
    pub fn new(leaves: Leaves<'a>) -> Self {
        let frame @ &Frame { b, plan, .. } = leaves.frame;
        Self { b, frame, plan, facts: plan.facts, leaves, known: RefCell::default(), slots: RefCell::default() }
    }

    pub fn scalar(&self, value: Value, row: u32) -> Operand {
        self.piece(Piece { value, row, form: Form::Scalar })
    }

    pub fn vector(&self, value: Value, row: u32) -> Operand {
        self.piece(Piece { value, row, form: Form::Vector })
    }

    pub fn vectors(&self, values: &[Value], row: u32) -> Vec<Operand> {
        values.iter().map(|&value| self.vector(value, row)).collect()
    }

    /// All rows as one vector.
    pub fn whole(&self, value: Value) -> Operand {
        self.b.concatenate(&Vec::from_iter((0..self.plan.tile.rows).map(|row| self.vector(value, row))))
    }

    /// The scalar of a uniform value, else its vector.
    pub fn narrowest(&self, value: Value, row: u32) -> Operand {
        if self.facts.is_uniform(value) { self.scalar(value, row) } else { self.vector(value, row) }
    }

    /// The base of a linear value, or a uniform one extended by its sign.
    pub fn base(&self, value: Value, row: u32) -> Operand {
        self.extended_base(value, row, true)
    }

    pub fn extended_base(&self, value: Value, row: u32, signed: bool) -> Operand {
        match self.facts.is_uniform(value) {
            true => self.b.resize(self.scalar(value, row), Element::I64, signed),
            false => self.piece(Piece { value, row, form: Form::Base }),
        }
    }

    pub fn check(&self, value: Value, row: u32) -> Operand {
        self.piece(Piece { value, row, form: Form::Check })
    }

    pub fn piece(&self, piece: Piece) -> Operand {
        let (value, shape) = (piece.value, self.facts.shape(piece.value));
        let piece @ Piece { row, form, .. } = if shape.rows { piece } else { Piece { row: 0, ..piece } };
        if let Some(&(known, scope)) = self.known.borrow().get(&piece)
            && self.b.is_open(scope)
        {
            return known;
        }
        let result = match (shape.lanes, form) {
            (Lanes::Uniform, Form::Vector) => self.broadcast(self.scalar(value, row)),
            (Lanes::Uniform, Form::Base) => self.base(value, row),
            (_, Form::Check) if !shape.is_checked() => Operand::TRUE,
            (Lanes::Linear(linear), Form::Vector) if linear.certain => {
                self.linear_vector(self.base(value, row), linear.stride, self.plan.scalar_ty(value).element)
            }
            _ if self.facts.rematerialized[value] || self.facts.function.op(value).is_leaf() => self.compute(piece),
            _ => self.b.get(self.slot(Carried::Value(piece))),
        };
        self.remember(piece, result);
        result
    }

    /// Writes the code for a leaf or for arithmetic.
    pub fn compute(&self, Piece { value, row, form }: Piece) -> Operand {
        match form {
            Form::Base => linear::base(self, value, row),
            Form::Check => linear::check(self, value, row),
            _ if self.facts.function.op(value).is_leaf() => self.leaves.leaf(value, row),
            Form::Vector if let Some(mask) = condition::narrow_comparison(self, value, row) => mask,
            _ => self.arithmetic(value, |operand| self.piece(Piece { value: operand, row, form })),
        }
    }

    /// Does an instruction's arithmetic on what `form_of` gives for its operands.
    pub fn arithmetic(&self, value: Value, form_of: impl Fn(Value) -> Operand) -> Operand {
        let op = self.facts.function.op(value);
        if let Op::Select(condition, yes, no) = *op
            && self.facts.shape(condition) == Shape::UNIFORM
        {
            let (yes, no) = (form_of(yes), form_of(no));
            return self.b.select(self.scalar(condition, 0), yes, no);
        }
        let operands: smallvec::SmallVec<[_; 3]> = op.operands().into_iter().map(form_of).collect();
        Arithmetic(self.frame).apply(value, &operands)
    }

    /// A truth becomes a mask.
    pub fn broadcast(&self, scalar: Operand) -> Operand {
        self.b.splat(self.as_element(scalar), self.plan.tile.lanes)
    }

    /// A scalar as a vector holds it.
    pub fn as_element(&self, scalar: Operand) -> Operand {
        if scalar.ty == Ty::BOOL { self.b.resize_signed(scalar, self.b.target.mask) } else { scalar }
    }

    pub fn linear_vector(&self, base: Operand, stride: i64, element: Element) -> Operand {
        self.b.linear_vector(base, stride, element, self.plan.tile.lanes)
    }

    fn remember(&self, piece: Piece, result: Operand) {
        self.known.borrow_mut().insert(piece, (result, self.b.scope()));
    }

    pub fn define(&self, piece: Piece, result: Operand) {
        self.remember(piece, result);
        let values =
            if piece.form == Form::Packed { self.facts.packs.members(piece.value) } else { &[piece.value][..] };
        if values.iter().any(|&value| self.facts.liveness.leaves_block[value]) {
            self.b.set(self.slot(Carried::Value(piece)), result);
        }
    }

    /// Defines a row of a value that is uniform or varying, from a scalar or a vector.
    pub fn define_row(&self, value: Value, row: u32, result: Operand) {
        self.define(
            Piece { value, row, form: if result.ty.is_scalar() { Form::Scalar } else { Form::Vector } },
            result,
        );
    }

    /// The same for all rows.
    pub fn define_whole(&self, value: Value, whole: Operand) {
        let lanes = self.plan.tile.lanes;
        let rows = if whole.ty.lanes > lanes { self.b.split(whole, lanes) } else { vec![whole] };
        self.plan.rows_of(value).zip(rows).for_each(|(row, part)| self.define_row(value, row, part));
    }

    pub fn slot(&self, carried: Carried) -> Slot {
        let ty = || match carried {
            Carried::Value(piece) | Carried::Incoming(piece) => self.plan.piece_ty(piece),
            Carried::Waiting(..) => self.plan.mask_ty(),
            Carried::Result(index) => self.plan.vector_ty(self.facts.function.results[index]),
        };
        *self.slots.borrow_mut().entry(carried).or_insert_with(|| self.b.slot(ty()))
    }

    /// With a mask, the other lanes keep what the slot had. Gives what it has now.
    pub fn merge_into(&self, carried: Carried, value: Operand, mask: Option<Operand>) -> Operand {
        let (b, slot) = (self.b, self.slot(carried));
        let merged = mask.map_or(value, |mask| {
            let old = b.get(slot);
            b.blend(b.repeat_lanes(mask, slot.ty.lanes / mask.ty.lanes), value, old)
        });
        b.set(slot, merged);
        merged
    }

    /// Empties the slot, so that LLVM keeps no register for it.
    pub fn take_incoming(&self, piece: Piece) -> Operand {
        let slot = self.slot(Carried::Incoming(piece));
        let value = self.b.get(slot);
        self.b.set(slot, slot.ty.undefined());
        value
    }

    /// Makes sure that no slot in use carries anything over from the tile before.
    pub fn clear_slots(&self) {
        for (carried, &slot) in self.slots.borrow().iter() {
            let is_mask = matches!(carried, Carried::Waiting(..));
            self.b.set(slot, if is_mask { slot.ty.constant(0) } else { slot.ty.undefined() });
        }
    }
}
