//! Gives a value in the form that a user needs, and carries values between blocks.

use crate::asm::{Cell, Ty, Val};
use crate::widener::{Carried, Form, Piece, Widener};
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{Type, Value};

impl Widener<'_> {
    pub fn scalar_ty(&self, value: Value) -> Ty {
        Ty::holding(self.facts.function.ty(value))
    }

    pub fn vector_ty(&self, ty: Type) -> Ty {
        Ty::holding(if ty == Type::Bool { self.unit.target.mask } else { ty }).times(self.layout.lanes)
    }

    pub fn piece_ty(&self, (value, _, form): Piece) -> Ty {
        match form {
            Form::Scalar => self.scalar_ty(value),
            Form::Base => Ty::I64,
            Form::Check => Ty::BOOL,
            Form::Vector => self.vector_ty(self.facts.function.ty(value)),
            Form::Packed => {
                let count = self.facts.packs.members(value).len() as u32;
                self.vector_ty(self.facts.function.ty(value)).times(self.layout.lanes * count)
            }
        }
    }

    /// The pieces from which every form of a value can be made.
    pub fn pieces(&self, value: Value) -> Vec<Piece> {
        if let Some(leader) = self.facts.packs.leader(value) {
            return self.rows_of(leader).map(|row| (leader, row, Form::Packed)).collect();
        }
        let forms: &[Form] = match self.shape(value).lanes {
            Lanes::Uniform => &[Form::Scalar],
            Lanes::Linear(linear) if linear.certain => &[Form::Base],
            Lanes::Linear(_) => &[Form::Base, Form::Check, Form::Vector],
            Lanes::Varying => &[Form::Vector],
        };
        self.rows_of(value).flat_map(|row| forms.iter().map(move |&form| (value, row, form))).collect()
    }

    pub fn scalar(&mut self, value: Value, row: u32) -> Val {
        self.piece((value, row, Form::Scalar))
    }

    pub fn vector(&mut self, value: Value, row: u32) -> Val {
        self.piece((value, row, Form::Vector))
    }

    pub fn vectors(&mut self, values: &[Value], row: u32) -> Vec<Val> {
        values.iter().map(|&value| self.vector(value, row)).collect()
    }

    pub fn piece(&mut self, (value, row, form): Piece) -> Val {
        let shape = self.shape(value);
        let piece = (value, if shape.rows { row } else { 0 }, form);
        if let Some(&known) = self.known.get(&piece) {
            return known;
        }
        let result = match (shape.lanes, form) {
            (Lanes::Uniform, Form::Vector) => {
                let scalar = self.scalar(value, row);
                self.broadcast(scalar)
            }
            (Lanes::Uniform, Form::Base) => self.base(value, row, true),
            (Lanes::Uniform, Form::Check) => Val::TRUE,
            (Lanes::Linear(linear), Form::Check) if linear.certain => Val::TRUE,
            (Lanes::Linear(linear), Form::Vector) if linear.certain => {
                let base = self.piece((value, row, Form::Base));
                self.linear_vector(base, linear.stride, self.scalar_ty(value).element)
            }
            _ if self.facts.floating[value] || self.facts.function.op(value).is_leaf() => self.compute(piece),
            _ => {
                let cell = self.cell(Carried::Value(piece));
                self.asm.get(cell)
            }
        };
        self.learn(piece, result);
        result
    }

    /// Writes the code for a leaf or for arithmetic.
    pub fn compute(&mut self, (value, row, form): Piece) -> Val {
        match form {
            Form::Base => self.compute_base(value, row),
            Form::Check => self.compute_check(value, row),
            _ if self.facts.function.op(value).is_leaf() => self.leaf(value, row),
            Form::Vector if let Some(mask) = self.narrow_comparison(value, row) => mask,
            _ => self.arithmetic(value, &mut |this, operand| this.piece((operand, row, form))),
        }
    }

    pub fn broadcast(&mut self, scalar: Val) -> Val {
        let scalar = if scalar.ty == Ty::BOOL { self.asm.resize(scalar, self.unit.target.mask, true) } else { scalar };
        self.asm.splat(scalar, self.layout.lanes)
    }

    pub fn linear_vector(&mut self, base: Val, stride: i64, element: Type) -> Val {
        let first = self.asm.resize(base, element, true);
        let level = self.asm.splat(first, self.layout.lanes);
        if stride == 0 { level } else { self.asm.add(level, level.ty.ramp(stride)) }
    }

    fn learn(&mut self, piece: Piece, result: Val) {
        self.known.insert(piece, result);
        self.learned.push(piece);
    }

    /// Runs `write`, whose code does not dominate what follows.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.learned.len();
        let result = write(self);
        for piece in self.learned.drain(before..) {
            self.known.remove(&piece);
        }
        result
    }

    pub fn define(&mut self, piece: Piece, result: Val) {
        self.learn(piece, result);
        let values = if piece.2 == Form::Packed { self.facts.packs.members(piece.0) } else { &[piece.0][..] };
        if values.iter().any(|&value| self.facts.liveness.leaves_block[value]) {
            let cell = self.cell(Carried::Value(piece));
            self.asm.set(cell, result);
        }
    }

    /// Defines a row of a value that is uniform or varying, from a scalar or a vector.
    pub fn define_row(&mut self, value: Value, row: u32, result: Val) {
        self.define((value, row, if result.ty.lanes == 0 { Form::Scalar } else { Form::Vector }), result);
    }

    pub fn cell(&mut self, carried: Carried) -> Cell {
        let ty = match carried {
            Carried::Value(piece) | Carried::Incoming(piece) => self.piece_ty(piece),
            Carried::Waiting(..) => self.vector_ty(Type::Bool),
            Carried::Result(index) => self.vector_ty(self.facts.function.results[index]),
        };
        *self.cells.entry(carried).or_insert_with(|| self.asm.cell(ty))
    }
}
