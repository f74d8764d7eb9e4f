//! The base and the check of a linear value, by the rule that the analysis chose for it.

use crate::asm::{Ty, Val};
use crate::widener::{Form, Widener};
use softwarp_ir::analysis::{Lanes, Linear, Rule};
use softwarp_ir::{BinaryOp, Op, Type, Value};

impl Widener<'_> {
    fn linear(&self, value: Value) -> Linear {
        if let Lanes::Linear(linear) = self.shape(value).lanes { linear } else { Linear::exact(0) }
    }

    /// The base of a linear value, or a uniform one extended.
    pub fn base(&mut self, value: Value, row: u32, signed: bool) -> Val {
        if self.shape(value).lanes != Lanes::Uniform {
            return self.piece((value, row, Form::Base));
        }
        let scalar = self.scalar(value, row);
        self.asm.resize(scalar, Type::I64, signed)
    }

    pub fn check(&mut self, value: Value, row: u32) -> Val {
        self.piece((value, row, Form::Check))
    }

    /// What a value would be in a lane if it is linear.
    fn at_lane(&mut self, value: Value, row: u32, lane: u32) -> Val {
        if self.shape(value).lanes == Lanes::Uniform {
            return self.scalar(value, row);
        }
        let base = self.piece((value, row, Form::Base));
        let wide = self.asm.add_constant(base, self.linear(value).stride.wrapping_mul(lane.into()));
        self.asm.resize(wide, self.scalar_ty(value).element, true)
    }

    fn result_at_lane(&mut self, value: Value, row: u32, lane: u32, signed: bool) -> Val {
        let result = self.arithmetic(value, &mut |this, operand| this.at_lane(operand, row, lane));
        self.asm.resize(result, Type::I64, signed)
    }

    pub fn compute_base(&mut self, value: Value, row: u32) -> Val {
        let linear = self.linear(value);
        match linear.rule {
            Rule::Bases => self.base_from_bases(value, row, linear.signed),
            Rule::FirstLane => self.result_at_lane(value, row, 0, true),
            Rule::Ends { signed } => self.result_at_lane(value, row, 0, signed),
            Rule::Compare => {
                let vector = self.vector(value, row);
                let first = self.asm.lane(vector, 0);
                self.asm.resize(first, Type::I64, true)
            }
        }
    }

    fn base_from_bases(&mut self, value: Value, row: u32, signed: bool) -> Val {
        let function = self.facts.function;
        let constant = |operand| function.signed_constant(operand).expect("the rule asks for a constant");
        match *function.op(value) {
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                let (a, b) = (self.base(a, row, signed), self.base(b, row, signed));
                self.asm.binary(if op == BinaryOp::Add { "add" } else { "sub" }, a, b)
            }
            Op::Binary(op, a, b) => {
                let a = self.base(a, row, signed);
                self.asm.scale(a, if op == BinaryOp::Shl { 1 << constant(b) } else { constant(b) })
            }
            Op::Offset { base, index, scale } => {
                let (base, index) = (self.base(base, row, true), self.base(index, row, true));
                let offset = self.asm.scale(index, scale);
                self.asm.add(base, offset)
            }
            Op::Cast(_, a) => self.base(a, row, signed),
            Op::Select(condition, a, b) => {
                let (a, b) = (self.base(a, row, signed), self.base(b, row, signed));
                let condition = self.scalar(condition, row);
                self.asm.select(condition, a, b)
            }
            _ => self.leaf(value, row),
        }
    }

    pub fn compute_check(&mut self, value: Value, row: u32) -> Val {
        let linear = self.linear(value);
        if linear.rule == Rule::Compare {
            let (vector, base) = (self.vector(value, row), self.base(value, row, true));
            let expected = self.linear_vector(base, linear.stride, vector.ty.element);
            let same = self.asm.compare("eq", vector, expected);
            let same = self.mask_from(same);
            return self.all(same);
        }
        let operands = self.facts.function.op(value).operands();
        let mut holds = Val::TRUE;
        for &operand in &operands {
            let check = self.check(operand, row);
            holds = self.asm.and(holds, check);
        }
        if let Rule::Ends { signed } = linear.rule {
            let ends_fit = self.ends_fit(value, operands[0], row, signed);
            holds = self.asm.and(holds, ends_fit);
        }
        holds
    }

    fn ends_fit(&mut self, value: Value, input: Value, row: u32, signed: bool) -> Val {
        let last_lane = self.layout.lanes - 1;
        let rise = Ty::I64.constant(self.linear(value).stride.wrapping_mul(last_lane.into()));
        let (first, last) = (self.base(value, row, signed), self.result_at_lane(value, row, last_lane, signed));
        let difference = self.asm.binary("sub", last, first);
        let fits = self.asm.compare("eq", difference, rise);
        if matches!(self.facts.function.op(value), Op::Cast(..)) {
            return fits;
        }
        let (start, end) = (self.at_lane(input, row, 0), self.at_lane(input, row, last_lane));
        let (low, high) = if self.linear(input).stride < 0 { (end, start) } else { (start, end) };
        let does_not_wrap = self.asm.compare(if signed { "sle" } else { "ule" }, low, high);
        self.asm.and(fits, does_not_wrap)
    }
}
