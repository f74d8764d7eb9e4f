//! The three types of real, with their values held in `f64`, and exact rounding to them.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub name: &'static str,
    precision: i32,
    /// The exponent of the greatest finite number.
    bias: i32,
}

pub const HALF: Format = Format { name: "half", precision: 11, bias: 15 };
pub const FLOAT: Format = Format { name: "float", precision: 24, bias: 127 };
pub const DOUBLE: Format = Format { name: "double", precision: 53, bias: 1023 };
pub const FORMATS: [Format; 3] = [HALF, FLOAT, DOUBLE];

#[derive(Clone, Copy)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

impl Rounding {
    pub fn to_integer(self, x: f64) -> f64 {
        match self {
            Self::Nearest => x.round_ties_even(),
            Self::Zero => x.trunc(),
            Self::Up => x.ceil(),
            Self::Down => x.floor(),
        }
    }
}

impl Format {
    pub fn epsilon(self) -> f64 {
        libm::scalbn(1.0, 1 - self.precision)
    }

    pub fn least_normal(self) -> f64 {
        libm::scalbn(1.0, 1 - self.bias)
    }

    pub fn greatest(self) -> f64 {
        libm::scalbn(2.0 - self.epsilon(), self.bias)
    }

    /// The exponent of the last place of numbers near `x`.
    fn last_place(self, x: f64) -> i32 {
        libm::ilogb(x).clamp(1 - self.bias, self.bias) + 1 - self.precision
    }

    pub fn nearest(self, x: f64) -> f64 {
        self.round(x, Rounding::Nearest)
    }

    pub fn round(self, x: f64, rounding: Rounding) -> f64 {
        let place = self.last_place(x);
        let units = libm::scalbn(x, -place);
        let rounded = libm::scalbn(rounding.to_integer(if units.is_finite() { units } else { x }), place);
        match rounded.abs() > self.greatest() && x.is_finite() {
            // The mode overflows if it would round a large fraction away from zero.
            true if rounding.to_integer(0.75f64.copysign(x)) == 0.0 => self.greatest().copysign(x),
            true => f64::INFINITY.copysign(x),
            false => rounded,
        }
    }

    /// Rounds an integer that an `f64` might not hold.
    pub fn round_integer(self, x: i128, rounding: Rounding) -> f64 {
        let excess = (x.unsigned_abs().max(1).ilog2() as i32 + 1 - self.precision).max(0);
        // Leaving the lowest kept bit with the rest lets ties go to even.
        let rest = x % (2 << excess);
        let units = rounding.to_integer(libm::scalbn(rest as f64, -excess));
        self.round(((x - rest) + ((units as i128) << excess)) as f64, rounding)
    }

    /// The neighbour of `x` toward `target`.
    pub fn next(self, x: f64, target: f64) -> f64 {
        match x.partial_cmp(&target) {
            Some(std::cmp::Ordering::Less) => self.round(x.next_up(), Rounding::Up),
            Some(std::cmp::Ordering::Greater) => self.round(x.next_down(), Rounding::Down),
            Some(std::cmp::Ordering::Equal) => target,
            None => f64::NAN,
        }
    }

    /// How far `found` is from `expected` in ulp. A NaN, an infinity or the sign of a zero must match.
    pub fn error(self, found: f64, expected: f64) -> f64 {
        if same(found, self.nearest(expected)) {
            return 0.0;
        }
        if found.is_nan() || !expected.is_finite() || (expected == 0.0 && found == 0.0) {
            return f64::INFINITY;
        }
        let place = self.last_place(expected);
        let overflow = libm::scalbn(1.0, self.bias + 1 - place);
        (libm::scalbn(found, -place).clamp(-overflow, overflow) - libm::scalbn(expected, -place)).abs()
    }

    /// The values at which functions have special cases, of both signs.
    pub fn special_values(self) -> Vec<f64> {
        let (epsilon, least) = (self.epsilon(), self.least_normal());
        let plain = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, f64::INFINITY, f64::NAN];
        let edges = [least * epsilon, least, self.greatest(), 1.0 - epsilon / 2.0, 1.0 + epsilon, 1.0 / epsilon + 1.0];
        plain.into_iter().chain(edges).flat_map(|x| [x, -x]).collect()
    }

    /// Mixes every exponent, everyday sizes, and values near 1 and near multiples of a quarter turn.
    pub fn random(self, rng: &mut Rng) -> f64 {
        let unit = rng.f64() * 2.0 - 1.0;
        self.nearest(match rng.u8(..6) {
            0 => libm::scalbn(unit, rng.i32(1 - self.bias - self.precision..=self.bias + 1)),
            1 => libm::scalbn(unit, rng.i32(-12..12)),
            2 => 1.0 + libm::scalbn(unit, -rng.i32(0..self.precision)),
            3 => libm::scalbn(unit, rng.i32(0..self.precision)).round() * std::f64::consts::FRAC_PI_2,
            4 => unit * 8.0,
            _ => unit,
        })
    }
}

pub fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}
