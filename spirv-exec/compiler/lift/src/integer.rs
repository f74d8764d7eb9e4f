//! Arithmetic on integers of any width, in terms of the widths that the kernel IR has.

use crate::builder::Builder;
use crate::slots::{Scalars, Slot, container, integer_slots, is_natural};
use softwarp_ir::{BinaryOp, CastOp, Op, Predicate, TernaryOp, Type, UnaryOp, Value};

/// An integer in the slots of [`integer_slots`].
#[derive(Clone)]
pub struct Int {
    pub limbs: Scalars,
    pub bits: u32,
}

impl Int {
    pub fn new(limbs: &[Value], bits: u32) -> Self {
        Self { limbs: limbs.into(), bits }
    }
}

impl Builder {
    /// `value`, sign-extended or cut to the width.
    pub fn int_constant(&mut self, bits: u32, value: i64) -> Int {
        let words = std::iter::once(value as u64).chain(std::iter::repeat((value >> 63) as u64));
        self.int_from_words(bits, words)
    }

    pub fn int_from_words(&mut self, bits: u32, words: impl Iterator<Item = u64>) -> Int {
        let limb = |(slot, word): (Slot, u64)| self.constant(slot.ty, word & u64::MAX >> (64 - slot.bits));
        Int { limbs: integer_slots(bits).into_iter().zip(words).map(limb).collect(), bits }
    }

    /// The least or the greatest value of a width.
    pub fn int_limit(&mut self, bits: u32, is_signed: bool, greatest: bool) -> Int {
        let sign = |limb| if is_signed && limb == (bits - 1) / 64 { 1 << ((bits - 1) % 64) } else { 0 };
        self.int_from_words(bits, (0..).map(|limb| if greatest { !sign(limb) } else { sign(limb) }))
    }

    /// The `bits` bits of `a` from `start` on.
    pub fn int_slice(&mut self, a: &Int, start: i64, bits: u32) -> Int {
        Int { limbs: self.repack(&a.limbs, &integer_slots(a.bits), start, &integer_slots(bits)), bits }
    }

    pub fn int_resize(&mut self, a: &Int, bits: u32, is_signed: bool) -> Int {
        if !is_signed || bits <= a.bits {
            return self.int_slice(a, 0, bits);
        }
        let mut limbs = a.limbs.clone();
        let last = limbs.len() - 1;
        let unused = u64::from(self.ty(limbs[last]).bits() - (a.bits - 64 * last as u32));
        let raised = self.binary_with(BinaryOp::Shl, limbs[last], unused);
        let filled = self.binary_with(BinaryOp::AShr, raised, unused);
        limbs[last] = self.cast(CastOp::SignExtend, filled, container(bits));
        if bits.div_ceil(64) as usize > limbs.len() {
            let sign = self.binary_with(BinaryOp::AShr, limbs[last], 63);
            limbs.resize(bits.div_ceil(64) as usize, sign);
        }
        self.int_wrap(limbs, bits)
    }

    /// Clears what has spilled past the width.
    pub fn int_wrap(&mut self, mut limbs: Scalars, bits: u32) -> Int {
        let last = limbs.len() - 1;
        limbs[last] = self.mask(limbs[last], bits - 64 * last as u32);
        Int { limbs, bits }
    }

    pub fn int_select(&mut self, condition: Value, yes: &Int, no: &Int) -> Int {
        Int { limbs: self.select_all(condition, &yes.limbs, &no.limbs), bits: yes.bits }
    }

    pub fn int_is_negative(&mut self, a: &Int) -> Value {
        match is_natural(a.bits) {
            true => self.compare_with(Predicate::Slt, a.limbs[0], 0),
            false => self.int_slice(a, i64::from(a.bits) - 1, 1).limbs[0],
        }
    }

    pub fn int_negate_if(&mut self, condition: Value, a: &Int) -> Int {
        let zero = self.int_constant(a.bits, 0);
        let negated = self.int_binary(BinaryOp::Sub, &zero, a);
        self.int_select(condition, &negated, a)
    }

    pub fn int_compare(&mut self, predicate: Predicate, a: &Int, b: &Int) -> Value {
        use Predicate::*;
        if a.bits == 1 && matches!(predicate, Eq | Ne) {
            let differ = self.binary(BinaryOp::Xor, a.limbs[0], b.limbs[0]);
            return if predicate == Ne { differ } else { self.not(differ) };
        }
        let bits = a.bits.next_multiple_of(container(a.bits).bits());
        let is_signed = matches!(predicate, Slt | Sle | Sgt | Sge);
        let [a, b] = [a, b].map(|x| if bits == x.bits { x.clone() } else { self.int_resize(x, bits, is_signed) });
        self.wide_compare(predicate, &a.limbs, &b.limbs)
    }

    /// Takes every integer operation but the high products.
    pub fn int_binary(&mut self, op: BinaryOp, a: &Int, b: &Int) -> Int {
        use BinaryOp::*;
        let bits = a.bits;
        // On one bit, where the signed values are 0 and -1, these are all logic.
        let op = match (op, bits) {
            (Add | Sub, 1) => Xor,
            (Mul | UMin | SMax, 1) => And,
            (UMax | SMin, 1) => Or,
            _ => op,
        };
        match op {
            _ if is_natural(bits) || matches!(op, And | Or | Xor) => {
                Int { limbs: a.limbs.iter().zip(&b.limbs).map(|(&a, &b)| self.binary(op, a, b)).collect(), bits }
            }
            UAddSat => self.int_saturating(Add, false, a, b),
            SAddSat => self.int_saturating(Add, true, a, b),
            USubSat => self.int_saturating(Sub, false, a, b),
            SSubSat => self.int_saturating(Sub, true, a, b),
            _ if bits > 64 => self.wide_binary(op, a, b),
            _ => {
                let is_signed = matches!(op, SDiv | SRem | AShr | SMin | SMax);
                let a = self.int_resize(a, container(bits).bits(), is_signed);
                let b = self.int_resize(b, a.bits, is_signed && op != AShr);
                let whole = self.int_binary(op, &a, &b);
                self.int_slice(&whole, 0, bits)
            }
        }
    }

    /// The wrapped result of `Add`, `Sub`, `Mul` or `Shl`, and whether it overflowed.
    pub fn int_overflowing(&mut self, op: BinaryOp, is_signed: bool, a: &Int, b: &Int) -> (Int, Value) {
        use BinaryOp::*;
        let result = self.int_binary(op, a, b);
        let overflow = match (op, is_signed) {
            (Add, false) => self.int_compare(Predicate::Ult, &result, a),
            (Sub, false) => self.int_compare(Predicate::Ult, a, b),
            (Add | Sub, true) => {
                let fell = self.int_compare(if op == Add { Predicate::Slt } else { Predicate::Sgt }, &result, a);
                let should_fall = self.int_is_negative(b);
                self.binary(Xor, fell, should_fall)
            }
            (Shl, _) => {
                let back = self.int_binary(if is_signed { AShr } else { LShr }, &result, b);
                self.int_compare(Predicate::Ne, &back, a)
            }
            _ if is_natural(a.bits) => {
                let high = self.binary(if is_signed { SMulHigh } else { UMulHigh }, a.limbs[0], b.limbs[0]);
                let expected = match is_signed {
                    true => self.binary_with(AShr, result.limbs[0], u64::from(a.bits) - 1),
                    false => self.constant(container(a.bits), 0),
                };
                self.compare(Predicate::Ne, high, expected)
            }
            _ => {
                let [a, b, wrapped] = [a, b, &result].map(|x| self.int_resize(x, 2 * x.bits, is_signed));
                let exact = self.int_binary(Mul, &a, &b);
                self.int_compare(Predicate::Ne, &exact, &wrapped)
            }
        };
        (result, overflow)
    }

    /// `Add`, `Sub` or `Shl`, stopping at the limits.
    pub fn int_saturating(&mut self, op: BinaryOp, is_signed: bool, a: &Int, b: &Int) -> Int {
        let (result, overflow) = self.int_overflowing(op, is_signed, a, b);
        let downwards =
            if is_signed { self.int_is_negative(a) } else { self.constant(Type::Bool, (op == BinaryOp::Sub).into()) };
        let [least, greatest] = [false, true].map(|greatest| self.int_limit(a.bits, is_signed, greatest));
        let limit = self.int_select(downwards, &least, &greatest);
        self.int_select(overflow, &limit, &result)
    }

    pub fn int_unary(&mut self, op: UnaryOp, a: &Int) -> Int {
        match op {
            _ if is_natural(a.bits) => Int::new(&[self.unary(op, a.limbs[0])], a.bits),
            UnaryOp::Abs => {
                let negative = self.int_is_negative(a);
                self.int_negate_if(negative, a)
            }
            UnaryOp::ByteSwap | UnaryOp::BitReverse => {
                let mut whole = self.int_slice(a, 0, a.bits.next_multiple_of(container(a.bits).bits()));
                whole.limbs = whole.limbs.iter().rev().map(|&limb| self.unary(op, limb)).collect();
                self.int_slice(&whole, (whole.bits - a.bits).into(), a.bits)
            }
            _ => self.int_count(op, a),
        }
    }

    fn int_count(&mut self, op: UnaryOp, a: &Int) -> Int {
        let bits = a.bits.next_multiple_of(64);
        let start = if op == UnaryOp::LeadingZeros { i64::from(a.bits) - i64::from(bits) } else { 0 };
        let mut limbs = self.int_slice(a, start, bits).limbs;
        if op == UnaryOp::TrailingZeros {
            limbs.reverse();
        }
        let mut total = self.constant(Type::I64, 0);
        for limb in limbs {
            let count = self.unary(op, limb);
            total = self.binary(BinaryOp::Add, total, count);
            if op != UnaryOp::PopCount {
                let stops = self.is_non_zero(limb);
                total = self.select(stops, count, total);
            }
        }
        let total = self.binary_with(BinaryOp::UMin, total, a.bits.into());
        self.int_slice(&Int::new(&[total], 64), 0, a.bits)
    }

    pub fn int_funnel(&mut self, op: TernaryOp, high: &Int, low: &Int, amount: &Int) -> Int {
        let bits = high.bits;
        if is_natural(bits) {
            let op = Op::Ternary(op, high.limbs[0], low.limbs[0], amount.limbs[0]);
            return Int::new(&[self.emit(op, container(bits))], bits);
        }
        let modulus = self.int_constant(2 * bits, bits.into());
        let amount = self.int_slice(amount, 0, 2 * bits);
        let mut amount = match amount.limbs.iter().map(|&limb| self.as_constant(limb)).collect::<Option<Vec<_>>>() {
            Some(words) => {
                let reduce = |rest: u128, &word: &u64| (rest << 64 | u128::from(word)) % u128::from(bits);
                self.int_constant(2 * bits, words.iter().rev().fold(0, reduce) as i64)
            }
            None => self.int_binary(BinaryOp::URem, &amount, &modulus),
        };
        if op == TernaryOp::FunnelLeft {
            amount = self.int_binary(BinaryOp::Sub, &modulus, &amount);
        }
        let (high, low) = (self.int_slice(high, -i64::from(bits), 2 * bits), self.int_slice(low, 0, 2 * bits));
        let joined = self.int_binary(BinaryOp::Or, &high, &low);
        let shifted = self.int_binary(BinaryOp::LShr, &joined, &amount);
        self.int_slice(&shifted, 0, bits)
    }

    /// -1, 0 or 1 as `a` is less than, equal to or greater than `b`.
    pub fn int_order(&mut self, is_signed: bool, a: &Int, b: &Int, bits: u32) -> Int {
        let less = if is_signed { Predicate::Slt } else { Predicate::Ult };
        let [below, above] = [(a, b), (b, a)].map(|(x, y)| {
            let holds = self.int_compare(less, x, y);
            self.int_resize(&Int::new(&[holds], 1), bits, false)
        });
        self.int_binary(BinaryOp::Sub, &above, &below)
    }
}
