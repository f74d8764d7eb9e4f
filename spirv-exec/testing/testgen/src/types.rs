//! OpenCL C's integer and vector types.

use crate::generate::Random;
use std::fmt::{Display, Formatter, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Int {
    pub bits: u32,
    pub signed: bool,
}

pub const CHAR: Int = Int { bits: 8, signed: true };
pub const UCHAR: Int = Int { bits: 8, signed: false };
pub const SHORT: Int = Int { bits: 16, signed: true };
pub const USHORT: Int = Int { bits: 16, signed: false };
pub const INT: Int = Int { bits: 32, signed: true };
pub const UINT: Int = Int { bits: 32, signed: false };
pub const LONG: Int = Int { bits: 64, signed: true };
pub const ULONG: Int = Int { bits: 64, signed: false };

impl Int {
    pub fn random(random: &mut Random) -> Self {
        Self { bits: random.weighted(&[(2, 8), (2, 16), (5, 32), (2, 64)]), signed: random.percent(45) }
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn least(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        self.least() + (1 << self.bits) - 1
    }

    pub fn wrap(self, value: i128) -> i128 {
        (value - self.least()).rem_euclid(1 << self.bits) + self.least()
    }

    /// The type in which its arithmetic wraps.
    pub fn wrapping(self) -> Self {
        Self { bits: self.bits.max(32), signed: false }
    }

    pub fn literal(self, value: i128) -> String {
        match (self, self.wrap(value)) {
            (INT, value @ 0..) => value.to_string(),
            (UINT, value) => format!("{value}u"),
            (_, value @ -0xffff..=0xffff) => format!("({self}){value}"),
            (_, value) => format!("({self}){:#x}ul", value as u64),
        }
    }
}

impl Display for Int {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let name = ["char", "short", "int", "long"][self.bits.ilog2() as usize - 3];
        write!(f, "{}{name}", if self.signed { "" } else { "u" })
    }
}

/// Of unsigned integers, in at most 32 bytes.
#[derive(Clone, Copy)]
pub struct Vector {
    pub element: Int,
    pub length: usize,
}

impl Vector {
    pub fn random(random: &mut Random) -> Self {
        let element = Int { signed: false, ..Int::random(random) };
        Self { element, length: random.pick(&[2, 3, 4, 4, 4, 8, 16]).min(256 / element.bits as usize) }
    }

    /// Without the padding that three components have.
    pub fn bytes(self) -> usize {
        self.element.bytes() * self.length
    }
}

impl Display for Vector {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{}{}", self.element, self.length)
    }
}
