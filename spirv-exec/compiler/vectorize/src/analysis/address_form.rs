//! Writes an address as a sum of values and a constant, to tell which accesses are neighbours.

use softwarp_ir::{BinaryOp, CastOp, Flags, Function, Op, Value};

/// How deep an expression is looked into.
const DEPTH: u32 = 12;

/// A value, how it is extended to 64 bits (as the promise that lets a sum be extended term by term), and its factor.
pub type Term = (Value, Flags, i64);

#[derive(Clone, Debug, Default)]
pub struct AddressForm {
    /// In the order of their values.
    pub terms: Vec<Term>,
    pub constant: i64,
}

impl AddressForm {
    pub fn of(function: &Function, address: Value) -> Self {
        let mut form = Self::default();
        form.add(function, (address, Flags::empty(), 1), DEPTH);
        form.terms.sort_by_key(|&(value, extension, factor)| (value, extension.bits(), factor));
        form
    }

    fn add(&mut self, function: &Function, term: Term, depth: u32) {
        let (value, extension, factor) = term;
        let constant = |value| match *function.op(value) {
            Op::Const(bits) if extension == Flags::NO_UNSIGNED_WRAP => Some(bits as i64),
            _ => function.signed_constant(value),
        };
        if let Some(number) = constant(value) {
            self.constant = self.constant.wrapping_add(number.wrapping_mul(factor));
            return;
        }
        let times = |value, by: i64| (value, extension, factor.wrapping_mul(by));
        let parts = match *function.op(value) {
            _ if depth == 0 => None,
            Op::Offset { base, index, scale } => Some(vec![times(base, 1), times(index, scale)]),
            Op::Cast(CastOp::SignExtend, a) if extension != Flags::NO_UNSIGNED_WRAP => {
                Some(vec![(a, Flags::NO_SIGNED_WRAP, factor)])
            }
            Op::Cast(CastOp::ZeroExtend, a) => Some(vec![(a, Flags::NO_UNSIGNED_WRAP, factor)]),
            // An extension distributes over an operation that does not wrap in its sense.
            Op::Binary(op, a, b) if function.values[value].flags.contains(extension) => match (op, constant(b)) {
                (BinaryOp::Add, _) => Some(vec![times(a, 1), times(b, 1)]),
                (BinaryOp::Sub, _) => Some(vec![times(a, 1), times(b, -1)]),
                (BinaryOp::Mul, Some(by)) => Some(vec![times(a, by)]),
                (BinaryOp::Shl, Some(shift @ 0..32)) => Some(vec![times(a, 1 << shift)]),
                _ => None,
            },
            _ => None,
        };
        match parts {
            Some(parts) => parts.into_iter().for_each(|part| self.add(function, part, depth - 1)),
            None => self.terms.push(term),
        }
    }
}
