//! The values at which arithmetic tends to go wrong.

use fastrand::Rng;

const REALS: [f64; 12] = [
    0.0,
    0.5,
    1.0,
    2.5,
    255.5,
    32767.5,
    2147483648.0,
    4294967296.0,
    9223372036854775808.0,
    f32::MAX as f64,
    f64::INFINITY,
    f64::NAN,
];

/// The bits of an integer, to be cut to `bits`: near zero, near where either signedness wraps, or near a power of two.
pub fn integer(random: &mut Rng, bits: u32) -> u64 {
    let centre: u64 = match random.u32(..8) {
        0..3 => 0,
        3..6 => 1 << (bits - 1),
        6 => 1 << random.u32(..bits),
        // Where a narrower type ends.
        _ => 1 << ((8 << random.u32(..=bits.ilog2() - 3)) - random.u32(..2)).min(bits - 1),
    };
    let centre = if random.u32(..4) == 0 { centre.wrapping_neg() } else { centre };
    centre.wrapping_add_signed([0, 0, 0, -1, -1, 1, -2][random.usize(..7)])
}

/// The bits of a real of 32 or 64 bits, or of one of its neighbours. Those of zero are denormal or NaN.
fn real(random: &mut Rng, bits: u32) -> u64 {
    let value = REALS[random.usize(..REALS.len())] * if random.bool() { 1.0 } else { -1.0 };
    let pattern = if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() };
    pattern.wrapping_add_signed([0, 0, -1, 1][random.usize(..4)])
}

/// Replaces half of the 8-byte cells by edges, of one type in each cell.
pub fn scatter(random: &mut Rng, bytes: &mut [u8]) {
    for cell in bytes.chunks_mut(8) {
        let (size, edge): (usize, fn(&mut Rng, u32) -> u64) = match random.u32(..16) {
            0 => (1, integer),
            1 | 2 => (2, integer),
            3 | 4 => (4, integer),
            5 => (8, integer),
            6 => (4, real),
            7 => (8, real),
            _ => continue,
        };
        for element in cell.chunks_mut(size) {
            element.copy_from_slice(&edge(random, 8 * size as u32).to_le_bytes()[..size]);
        }
    }
}
