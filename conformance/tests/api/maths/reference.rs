//! What OpenCL C defines and the C library lacks.

use super::format::Format;
use std::f64::consts::PI;

pub fn sinpi(x: f64) -> f64 {
    let wrapped = libm::remainder(x, 2.0);
    let sine = (wrapped.abs().min(1.0 - wrapped.abs()) * PI).sin();
    sine.copysign(if sine == 0.0 { x } else { wrapped })
}

pub fn cospi(x: f64) -> f64 {
    ((0.5 - libm::remainder(x, 2.0).abs()) * PI).sin()
}

pub fn powr(x: f64, y: f64) -> f64 {
    if x < 0.0 || (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

pub fn rootn(x: f64, n: i32) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    // The exponent's rounding error is made up for to first order.
    let exponent = 1.0 / f64::from(n);
    let lost = (-exponent).mul_add(n.into(), 1.0) * exponent;
    let root = x.abs().powf(exponent);
    let root = if root.is_normal() { root.mul_add(lost * x.abs().ln(), root) } else { root };
    if n % 2 == 0 { root } else { root.copysign(x) }
}

pub fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() { x.abs().ln() } else { libm::ilogb(x).into() }
}

pub fn ilogb(x: f64) -> f64 {
    if x.is_nan() { i32::MAX.into() } else { (logb(x) as i32).into() }
}

pub fn fract(x: f64, format: Format) -> f64 {
    match x == 0.0 || x.is_infinite() {
        true => 0f64.copysign(x),
        false => (x - x.floor()).clamp(0.0, 1.0 - format.epsilon() / 2.0),
    }
}

pub fn frexp_exponent(x: f64) -> f64 {
    if x.is_finite() { libm::frexp(x).1.into() } else { 0.0 }
}

/// The lowest seven bits of the rounded quotient, with its sign.
pub fn remquo_quotient(x: f64, y: f64) -> f64 {
    let (rest, quotient) = libm::remquo(x, y);
    if rest.is_nan() { 0.0 } else { (quotient % 128).into() }
}

pub fn gamma_sign(x: f64) -> f64 {
    if x.is_nan() || (x <= 0.0 && x.trunc() == x) { 0.0 } else { libm::lgamma_r(x).1.into() }
}

pub fn by_magnitude(x: f64, y: f64, choose: fn(f64, f64) -> f64) -> f64 {
    match choose(x.abs(), y.abs()) {
        _ if x.abs() == y.abs() => choose(x, y),
        magnitude if magnitude == x.abs() => x,
        _ => y,
    }
}

pub fn fma(x: f64, y: f64, z: f64, format: Format) -> f64 {
    match format == super::format::FLOAT {
        true => (x as f32).mul_add(y as f32, z as f32).into(),
        false => x.mul_add(y, z),
    }
}

/// Unlike `hypot`, it lets no infinity hide a NaN.
pub fn length(vector: &[f64]) -> f64 {
    if vector.iter().any(|x| x.is_nan()) { f64::NAN } else { vector.iter().fold(0.0, |sum, &x| sum.hypot(x)) }
}

/// The first component of the normalised vector.
pub fn normalize<const N: usize>(vector: [f64; N]) -> f64 {
    let largest = vector.iter().fold(0f64, |largest, x| largest.max(x.abs()));
    let scaled = vector.map(|x| match x {
        x if x.is_infinite() => x.signum(),
        x if largest == 0.0 => x,
        x => x / largest,
    });
    if length(&scaled) == 0.0 { scaled[0] } else { scaled[0] / length(&scaled) }
}
