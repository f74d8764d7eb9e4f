//! Operations on values alone. The same code serves scalars and vectors, and none of it traps or leaves poison.

use crate::asm::{List, Ty, Val, ins};
use crate::widener::Widener;
use softwarp_abi::launch::Worker;
use softwarp_ir::analysis::{Lanes, Shape};
use softwarp_ir::{BinaryOp, CastOp, Flags, Op, Predicate, TernaryOp, Type, UnaryOp, Value};
use std::mem::offset_of;

fn float_flags(flags: Flags) -> &'static str {
    if flags.has(Flags::APPROXIMATE) { "contract afn arcp nsz" } else { "" }
}

impl<'a> Widener<'a> {
    pub fn arithmetic(&mut self, value: Value, operand: &mut dyn FnMut(&mut Self, Value) -> Val) -> Val {
        let instruction = &self.facts.function.values[value];
        if let Op::Select(condition, yes, no) = instruction.op {
            let (yes, no) = (operand(self, yes), operand(self, no));
            let is_uniform = self.shape(condition) == Shape::UNIFORM;
            let condition = if is_uniform { self.scalar(condition, 0) } else { operand(self, condition) };
            return self.blend(condition, yes, no);
        }
        let operands: smallvec::SmallVec<[Val; 3]> =
            instruction.op.operands().iter().map(|&v| operand(self, v)).collect();
        self.apply(value, &operands)
    }

    /// Does an instruction's operation on operands of any one length.
    pub fn apply(&mut self, value: Value, operands: &[Val]) -> Val {
        let instruction = &self.facts.function.values[value];
        let (element, flags, a) = (self.scalar_ty(value).element, instruction.flags, operands[0]);
        match instruction.op {
            Op::Select(..) => self.blend(a, operands[1], operands[2]),
            Op::Unary(op, _) => self.unary(op, a, flags),
            Op::Binary(op, ..) => {
                // Only where the scalar is an active work-item's does its promise hold; loop analysis needs it.
                let kept = self.shape(value).lanes == Lanes::Uniform && flags.has(Flags::NO_SIGNED_WRAP);
                match op {
                    BinaryOp::Add if kept && !self.shape(value).rows => self.asm.binary("add nsw", a, operands[1]),
                    _ => self.binary(op, a, operands[1], flags),
                }
            }
            Op::Ternary(op, ..) => {
                let name = match op {
                    TernaryOp::Fma => "fma",
                    TernaryOp::MulAdd => "fmuladd",
                    TernaryOp::FunnelLeft => "fshl",
                    TernaryOp::FunnelRight => "fshr",
                };
                self.asm.intrinsic(name, a.ty, operands)
            }
            Op::Compare(predicate, ..) => self.compare(predicate, a, operands[1]),
            Op::Cast(op, input) if self.facts.function.ty(input) == Type::Bool => {
                let truths = self.truths(a);
                self.asm.resize(truths, element, op == CastOp::SignExtend)
            }
            Op::Cast(op, _) => self.cast(op, a, element),
            Op::Offset { scale, .. } => {
                let offset = self.asm.scale(operands[1], scale);
                self.asm.add(a, offset)
            }
            _ => self.space_of(a),
        }
    }

    fn unary(&mut self, op: UnaryOp, a: Val, flags: Flags) -> Val {
        let defined_at_the_edge = Ty::BOOL.constant(0);
        let (name, arguments): (_, &[Val]) = match op {
            UnaryOp::FNeg => return ins!(self.asm, a.ty, "fneg {a}"),
            UnaryOp::ByteSwap if a.ty.element == Type::I8 => return a,
            UnaryOp::Sqrt => return ins!(self.asm, a.ty, "call {} {} @llvm.sqrt({a})", float_flags(flags), a.ty),
            UnaryOp::Rsqrt => return self.rsqrt(a),
            UnaryOp::Abs => ("abs", &[a, defined_at_the_edge]),
            UnaryOp::LeadingZeros => ("ctlz", &[a, defined_at_the_edge]),
            UnaryOp::TrailingZeros => ("cttz", &[a, defined_at_the_edge]),
            UnaryOp::PopCount => ("ctpop", &[a]),
            UnaryOp::ByteSwap => ("bswap", &[a]),
            UnaryOp::BitReverse => ("bitreverse", &[a]),
            UnaryOp::FAbs => ("fabs", &[a]),
            UnaryOp::Floor => ("floor", &[a]),
            UnaryOp::Ceil => ("ceil", &[a]),
            UnaryOp::RoundToZero => ("trunc", &[a]),
            UnaryOp::RoundToEven => ("roundeven", &[a]),
        };
        self.asm.intrinsic(name, a.ty, arguments)
    }

    pub fn binary(&mut self, op: BinaryOp, a: Val, b: Val, flags: Flags) -> Val {
        use BinaryOp::*;
        let name = llvm_name(op);
        match op {
            Add | Sub | Mul | And | Or | Xor => self.asm.binary(name, a, b),
            FAdd | FSub | FMul => self.asm.binary(name, a, b),
            FDiv => ins!(self.asm, a.ty, "{name} {} {a}, {b:#}", float_flags(flags)),
            UDiv | SDiv | URem | SRem => self.divide(a, b, matches!(op, SDiv | SRem), matches!(op, URem | SRem)),
            UMulHigh | SMulHigh => self.multiply_high(a, b, op == SMulHigh),
            Shl | LShr | AShr => {
                let shifted = self.asm.binary(name, a, b);
                let in_range = b.as_constant().is_some_and(|count| (0..a.ty.element.bits().into()).contains(&count));
                if in_range { shifted } else { self.asm.freeze(shifted) }
            }
            FMin | FMax if flags.has(Flags::NO_NANS) => {
                let first =
                    ins!(self.asm, a.ty.of(Type::Bool), "fcmp {} {a}, {b:#}", if op == FMin { "olt" } else { "ogt" });
                self.asm.select(first, a, b)
            }
            _ => self.asm.intrinsic(name, a.ty, &[a, b]),
        }
    }

    pub fn divide(&mut self, a: Val, b: Val, signed: bool, remainder: bool) -> Val {
        let name = ["udiv", "sdiv", "urem", "srem"][usize::from(signed) + 2 * usize::from(remainder)];
        if b.as_constant().is_some_and(|divisor| divisor != 0 && divisor != -1) {
            return self.asm.binary(name, a, b);
        }
        let (ty, bits) = (a.ty, a.ty.element.bits());
        let (a, b) = (self.asm.freeze(a), self.asm.freeze(b));
        let mut traps = self.asm.compare("eq", b, ty.constant(0));
        if signed {
            let least = self.asm.compare("eq", a, ty.constant(-1 << (bits - 1)));
            let minus_one = self.asm.compare("eq", b, ty.constant(-1));
            let overflows = self.asm.and(least, minus_one);
            traps = self.asm.or(traps, overflows);
        }
        let b = self.asm.select(traps, ty.constant(1), b);
        if ty.lanes < 2 || bits == 64 {
            return self.asm.binary(name, a, b);
        }
        // No instruction set divides integer vectors, but a real with twice the bits gives the exact quotient.
        let real = if bits == 32 { Type::F64 } else { Type::F32 };
        let (to, from) = if signed { ("sitofp", "fptosi") } else { ("uitofp", "fptoui") };
        let (x, y) = (self.asm.cast(to, a, real), self.asm.cast(to, b, real));
        let ratio = self.asm.binary("fdiv", x, y);
        let quotient = self.asm.cast(from, ratio, ty.element);
        if !remainder {
            return quotient;
        }
        let product = self.asm.binary("mul", quotient, b);
        self.asm.binary("sub", a, product)
    }

    fn multiply_high(&mut self, a: Val, b: Val, signed: bool) -> Val {
        let (ty, bits) = (a.ty, a.ty.element.bits());
        let scalar = format!("i{}", 2 * bits);
        let (wide, shift) = match ty.lanes {
            0 => (scalar, bits.to_string()),
            lanes => (format!("<{lanes} x {scalar}>"), format!("splat ({scalar} {bits})")),
        };
        let [a, b] = [a, b].map(|x| ins!(self.asm, ty, "{} {x} to {wide}", if signed { "sext" } else { "zext" }));
        let product = ins!(self.asm, ty, "mul {wide} {a:#}, {b:#}");
        let high = ins!(self.asm, ty, "lshr {wide} {product:#}, {shift}");
        ins!(self.asm, ty, "trunc {wide} {high:#} to {ty}")
    }

    fn compare(&mut self, predicate: Predicate, a: Val, b: Val) -> Val {
        let name = predicate.to_string();
        let truths = match name.strip_prefix('f') {
            Some(name) => ins!(self.asm, a.ty.of(Type::Bool), "fcmp {name} {a}, {b:#}"),
            None => self.asm.compare(&name, a, b),
        };
        self.mask_from(truths)
    }

    fn cast(&mut self, op: CastOp, a: Val, element: Type) -> Val {
        let name = match op {
            CastOp::Truncate | CastOp::ZeroExtend => return self.asm.resize(a, element, false),
            CastOp::SignExtend => return self.asm.resize(a, element, true),
            CastOp::FloatToSigned | CastOp::FloatToUnsigned => {
                // What does not fit a narrow type wraps at every width; LLVM would saturate it in some vectors.
                let whole = match op {
                    _ if element.bits() < 32 => self.asm.cast("fptosi", a, Type::I32),
                    CastOp::FloatToSigned => self.asm.cast("fptosi", a, element),
                    _ => self.asm.cast("fptoui", a, element),
                };
                let whole = self.asm.freeze(whole);
                return self.asm.resize(whole, element, true);
            }
            CastOp::FloatResize if element.bits() < a.ty.element.bits() => "fptrunc",
            CastOp::FloatResize => "fpext",
            CastOp::SignedToFloat => "sitofp",
            CastOp::UnsignedToFloat => "uitofp",
            CastOp::Bits => "bitcast",
        };
        self.asm.cast(name, a, element)
    }

    fn space_of(&mut self, address: Val) -> Val {
        let arenas = [
            (0, [offset_of!(Worker, private), offset_of!(Worker, private_bytes)]),
            (3, [offset_of!(Worker, local), offset_of!(Worker, local_bytes)]),
        ];
        let ty = address.ty.of(Type::I32);
        arenas.into_iter().fold(ty.constant(1), |otherwise, (space, fields)| {
            let [start, bytes] = fields.map(|field| {
                let scalar = self.asm.field(Ty::I64, self.frame.worker, field);
                if ty.lanes == 0 { scalar } else { self.broadcast(scalar) }
            });
            let offset = self.asm.binary("sub", address, start);
            let inside = self.asm.compare("ult", offset, bytes);
            ins!(self.asm, ty, "select {}", List([inside, ty.constant(space), otherwise]))
        })
    }
}

/// The name of LLVM's instruction or intrinsic.
fn llvm_name(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "add",
        Sub => "sub",
        Mul | UMulHigh | SMulHigh => "mul",
        UDiv => "udiv",
        SDiv => "sdiv",
        URem => "urem",
        SRem => "srem",
        And => "and",
        Or => "or",
        Xor => "xor",
        Shl => "shl",
        LShr => "lshr",
        AShr => "ashr",
        UMin => "umin",
        UMax => "umax",
        SMin => "smin",
        SMax => "smax",
        UAddSat => "uadd.sat",
        SAddSat => "sadd.sat",
        USubSat => "usub.sat",
        SSubSat => "ssub.sat",
        FAdd => "fadd",
        FSub => "fsub",
        FMul => "fmul",
        FDiv => "fdiv",
        FMin => "minimumnum",
        FMax => "maximumnum",
        CopySign => "copysign",
    }
}
