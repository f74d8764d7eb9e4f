//! Expressions whose ranges are known: sums of ids with strides, and the wrap-around, clamps, divisions and masks
//! that break such strides.

use super::{Generator, Level};
use crate::edges;
use crate::markup::choice;
use crate::types::{INT, Int, LONG, UINT, ULONG};

#[derive(Clone)]
pub struct Bounded {
    pub text: String,
    /// At least 32 bits wide, so that C does not promote it.
    pub ty: Int,
    pub least: i128,
    pub greatest: i128,
}

impl Bounded {
    pub fn new(text: impl Into<String>, ty: Int, least: u64, greatest: u64) -> Self {
        Self { text: text.into(), ty, least: least.into(), greatest: greatest.into() }
    }

    fn constant(ty: Int, value: i128) -> Self {
        Self { text: ty.literal(value), ty, least: ty.wrap(value), greatest: ty.wrap(value) }
    }

    /// Converts, with the range that wrapping leaves.
    fn to(self, ty: Int) -> Self {
        let (least, greatest) = (ty.wrap(self.least), ty.wrap(self.greatest));
        let is_unbroken = greatest - least == self.greatest - self.least;
        let (least, greatest) = if is_unbroken { (least, greatest) } else { (ty.least(), ty.greatest()) };
        match ty.bits {
            _ if ty == self.ty => Self { least, greatest, ..self },
            ..32 => Self { text: format!("(int)({ty}){}", self.text), ty: INT, least, greatest },
            _ => Self { text: format!("({ty}){}", self.text), ty, least, greatest },
        }
    }

    /// An operation whose extremes are at the corners. Where signed arithmetic would overflow, it is unsigned.
    fn combine(self, other: Self, spell: fn(&str, &str) -> String, apply: fn(i128, i128) -> i128) -> Self {
        let (ty, other) = (self.ty, other.to(self.ty));
        let corners =
            [self.least, self.greatest].into_iter().flat_map(|a| [other.least, other.greatest].map(|b| apply(a, b)));
        let (least, greatest) = corners.fold((i128::MAX, i128::MIN), |(low, high), x| (low.min(x), high.max(x)));
        if ty.signed && (least < ty.least() || greatest > ty.greatest()) {
            return self.to(ty.wrapping()).combine(other, spell, apply).to(ty);
        }
        Self { text: spell(&self.text, &other.text), ty, least, greatest }.to(ty)
    }

    fn with(self, value: i128, spell: fn(&str, &str) -> String, apply: fn(i128, i128) -> i128) -> Self {
        let constant = Self::constant(self.ty, value);
        self.combine(constant, spell, apply)
    }

    fn add(self, other: Self) -> Self {
        self.combine(other, |a, b| format!("({a} + {b})"), |a, b| a + b)
    }

    fn subtract(self, other: Self) -> Self {
        self.combine(other, |a, b| format!("({a} - {b})"), |a, b| a - b)
    }

    fn plus(self, value: i128) -> Self {
        let constant = Self::constant(self.ty, value.abs());
        if value < 0 { self.subtract(constant) } else { self.add(constant) }
    }

    /// `other` is small, so that the corners fit an `i128`.
    fn multiply(self, other: Self) -> Self {
        self.combine(other, |a, b| format!("({a} * {b})"), |a, b| a * b)
    }

    fn remainder(self, divisor: i128) -> Self {
        let text = format!("({} % {})", self.text, self.ty.literal(divisor));
        Self {
            text,
            ty: self.ty,
            least: self.least.clamp(1 - divisor, 0),
            greatest: self.greatest.clamp(0, divisor - 1),
        }
    }

    fn masked(self, mask: i128) -> Self {
        Self { text: format!("({} & {})", self.text, self.ty.literal(mask)), ty: self.ty, least: 0, greatest: mask }
    }

    /// Changes only bits below 16.
    fn low_bits(self, operator: char, bits: i128) -> Self {
        let text = format!("({} {operator} {})", self.text, self.ty.literal(bits));
        Self { text, ty: self.ty, least: self.least & !15, greatest: self.greatest | 15 }
    }

    fn clamped(self, low: i128, high: i128) -> Self {
        let text = format!("clamp({}, {}, {})", self.text, self.ty.literal(low), self.ty.literal(high));
        Self { text, ty: self.ty, least: self.least.clamp(low, high), greatest: self.greatest.clamp(low, high) }
    }
}

impl Generator {
    pub fn bounded(&mut self, level: Level, depth: u32) -> Bounded {
        if depth == 0 {
            return self.term(level);
        }
        let a = self.bounded(level, depth - 1);
        let other_level = self.any_level().min(level);
        let (other_depth, small) = (self.random.0.u32(..depth), self.random.pick(&[1, 2, 2, 3, 4, 4, 5, 8, 16, 33]));
        let result = match self.random.below(24) {
            0..=3 => a.add(self.bounded(other_level, other_depth)),
            4 => a.subtract(self.bounded(other_level, other_depth)),
            5 => self.bounded(other_level, other_depth).subtract(a),
            6 | 7 => a.plus(self.random.pick(&[-17, -3, -1, 1, 2, 7])),
            8..=10 => a.multiply(Bounded::constant(INT, small)),
            11 => a.multiply(self.term(other_level.min(Level::Steady))),
            12 | 13 => self.wrap_around(a),
            14 => a.to(self.random.pick(&[INT, UINT, LONG, ULONG])),
            15 => a.combine(self.bounded(other_level, other_depth), |a, b| format!("min({a}, {b})"), i128::min),
            16 => a.combine(self.bounded(other_level, other_depth), |a, b| format!("max({a}, {b})"), i128::max),
            17 => a.clamped(small / 2, small * 3),
            18 => a.with(small, |a, b| format!("({a} / {b})"), |a, b| a / b),
            19 => a.remainder(self.random.pick(&[2, 3, 4, 7, 8, 16, 64, 100])),
            20 => a.with(small % 7, |a, b| format!("({a} >> {b})"), |a, b| a >> b),
            21 => a.masked(self.random.pick(&[1, 3, 7, 12, 15, 31, 0xfc, 0xff, 0xff8])),
            22 => a.low_bits(self.random.pick(&['^', '|']), small % 16),
            _ => {
                let (ty, unsigned) = (a.ty, a.ty.wrapping());
                a.to(unsigned).with(small % 5, |a, b| format!("({a} << {b})"), |a, b| a << b).to(ty)
            }
        };
        Bounded { text: choice(&result.text, result.ty.literal(result.least)), ..result }
    }

    /// Moves a value to where a type wraps, and converts it to that type.
    fn wrap_around(&mut self, a: Bounded) -> Bounded {
        let ty = Int { bits: self.random.pick(&[8, 8, 16, 32]), signed: self.random.percent(50) };
        let distance = ty.wrap(ty.greatest() - a.least - self.random.0.i128(0..12));
        let wrapped = a.plus(distance).to(ty);
        if self.random.percent(30) { wrapped.to(LONG) } else { wrapped }
    }

    fn term(&mut self, level: Level) -> Bounded {
        let (allowed, exact) = (|found: Level| found <= level, self.random.percent(75));
        let mut terms: Vec<_> = self.scope.terms.iter().filter(|term| allowed(term.1)).collect();
        if exact && terms.iter().any(|term| term.1 == level) {
            terms.retain(|term| term.1 == level);
        }
        if !terms.is_empty() && self.random.percent(88) {
            return self.random.pick(&terms).0.clone();
        }
        let (ty, mask) = (self.random.pick(&[INT, UINT]), self.random.pick(&[3, 15, 255]));
        Bounded::new(self.variable(ty, level), ty, 0, 0).masked(mask)
    }

    fn any_bounded(&mut self, level: Level) -> Bounded {
        let depth = self.random.pick(&[0, 0, 1, 1, 1, 2, 2, 3]);
        self.bounded(level, depth)
    }

    /// An expression from 0 to `count - 1`.
    pub fn index(&mut self, level: Level, count: usize) -> String {
        let (index, count) = (self.any_bounded(level), count as i128);
        let index = match self.random.below(4) {
            _ if index.least >= 0 && index.greatest < count => index,
            _ if index.greatest - index.least < count && index.least > index.ty.least() => {
                let least = index.least;
                index.plus(-least)
            }
            0 => index.clamped(0, count - 1),
            1 => index.masked((1 << count.ilog2()) - 1),
            2 if index.least >= 0 => index.with(count - 1, |a, b| format!("min({a}, {b})"), i128::min),
            _ if index.least >= 0 => index.remainder(count),
            _ => index.to(UINT).remainder(count),
        };
        choice(index.text, 0)
    }

    /// An index from 0 to `count - 1` that is a large key less the first key. Only a kernel can have one.
    pub fn key(&mut self, level: Level, count: usize) -> String {
        let ty = self.random.pick(&[INT, INT, INT, UINT, LONG, ULONG]);
        let bits = match self.random.percent(50) {
            true => edges::integer(&mut self.random.0, ty.bits),
            false => self.random.0.u64(..) >> (64 - ty.bits + self.random.0.u32(..12)),
        };
        let first = ty.literal(ty.wrap(bits.into()).min(ty.greatest() - count as i128));
        // The optimiser cannot tell that this is zero, and so cannot take the first key out again.
        let zero = self.random.pick(&["(p1 >> 3)", "(id >= total)"]);
        format!("(((({ty}){} + {first}) ^ {zero}) - {first})", self.index(level, count))
    }

    /// Any index, and a condition under which it is from 0 to `count - 1`.
    pub fn guarded_index(&mut self, level: Level, count: usize) -> (String, String) {
        let Bounded { text, ty, .. } = self.any_bounded(level);
        // Simplifying one copy of the index and not the other would break the guard.
        let index = crate::markup::render(&text).trim().to_owned();
        let limit = ty.literal(self.random.pick(&[count, count.min(40), count.min(9)]) as i128);
        (format!("{index} >= 0 && {index} < {limit}"), index)
    }

    /// A comparison that holds for some of the range.
    pub fn threshold(&mut self, level: Level) -> String {
        let a = self.any_bounded(level);
        let operator = self.random.pick(&["<", "<", "<=", ">", ">=", "==", "!="]);
        let b = match self.random.percent(30) {
            true => self.bounded(level.min(Level::Steady), 0).to(a.ty).text,
            false => a.ty.literal(self.random.0.i128(a.least..=a.greatest)),
        };
        format!("({} {operator} {b})", a.text)
    }
}
