//! Every function, with the bound that the specification gives it.

use super::format::Format;
use super::reference as exact;
use std::f64::consts::PI;
use {Bound::*, Domain::*};

/// Expressions see the reals `x`, `y` and `z` of type `T`, the `int n`, and `T whole` and `int k` for second results.
/// `Code` is the unsigned integer as large as `T`.
pub struct Case {
    pub expression: &'static str,
    pub reference: fn(Arguments) -> f64,
    pub bound: Bound,
    pub domain: Domain,
}

#[derive(Clone, Copy)]
pub struct Arguments {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub n: i32,
    pub format: Format,
}

#[derive(Clone, Copy)]
pub enum Bound {
    /// Correctly rounded.
    Exact,
    /// The same `int`.
    Integer,
    /// For float and double, and for half.
    Ulp(f64, f64),
    /// 3 + 2 |x| ulp.
    Growing,
    /// At most 2 to this power from the reference.
    Absolute(i32),
}

#[derive(Clone, Copy)]
pub enum Domain {
    Any,
    Between(f64, f64),
    /// Eighths below 2 in magnitude, on which short sums of products are exact.
    Eighths,
}

macro_rules! cases {
    ($a:ident; $($expression:literal, $reference:expr, $bound:expr $(, $domain:expr)?;)*) => {
        &[$(Case {
            expression: $expression,
            reference: |$a| $reference,
            bound: $bound,
            domain: [$($domain,)? Any][0],
        }),*]
    };
}

pub const EXACT: &[Case] = cases! { a;
    "fabs(x)", a.x.abs(), Exact;
    "copysign(x, y == y ? y : 1)", a.x.copysign(if a.y.is_nan() { 1.0 } else { a.y }), Exact;
    "floor(x)", a.x.floor(), Exact;
    "ceil(x)", a.x.ceil(), Exact;
    "trunc(x)", a.x.trunc(), Exact;
    "rint(x)", a.x.round_ties_even(), Exact;
    "round(x)", a.x.round(), Exact;
    "sqrt(x)", a.x.sqrt(), Exact;
    "x / y", a.x / a.y, Exact;
    "fma(x, y, z)", exact::fma(a.x, a.y, a.z, a.format), Exact;
    "fma(x, y, -(T)(x * y))", exact::fma(a.x, a.y, -a.format.nearest(a.x * a.y), a.format), Exact;
    "mad(x, y, z) + 0", a.x * a.y + a.z + 0.0, Exact, Eighths;
    "fmin(x, y) + 0", a.x.min(a.y) + 0.0, Exact;
    "fmax(x, y) + 0", a.x.max(a.y) + 0.0, Exact;
    "minmag(x, y) + 0", exact::by_magnitude(a.x, a.y, f64::min) + 0.0, Exact;
    "maxmag(x, y) + 0", exact::by_magnitude(a.x, a.y, f64::max) + 0.0, Exact;
    "fdim(x, y)", libm::fdim(a.x, a.y), Exact;
    "nextafter(x, y)", a.format.next(a.x, a.y), Exact;
    "nan((Code)n) + x", f64::NAN + a.x, Exact;
    "modf(x, &whole)", libm::modf(a.x).0, Exact;
    "(modf(x, &whole), whole)", a.x.trunc(), Exact;
    "fract(x, &whole)", exact::fract(a.x, a.format), Exact;
    "(fract(x, &whole), whole)", a.x.floor(), Exact;
    "frexp(x, &k)", libm::frexp(a.x).0, Exact;
    "(frexp(x, &k), k)", exact::frexp_exponent(a.x), Integer;
    "ldexp(x, n)", libm::scalbn(a.x, a.n), Exact;
    "logb(x)", exact::logb(a.x), Exact;
    "ilogb(x)", exact::ilogb(a.x), Integer;
    "fmod(x, y)", a.x % a.y, Exact;
    "remainder(x, y)", libm::remainder(a.x, a.y), Exact;
    "(remquo(x, y, &k), k)", exact::remquo_quotient(a.x, a.y), Integer;
};

pub const EXPONENTIAL: &[Case] = cases! { a;
    "exp(x)", a.x.exp(), Ulp(3.0, 2.0);
    "exp2(x)", a.x.exp2(), Ulp(3.0, 2.0);
    "exp10(x)", 10f64.powf(a.x), Ulp(3.0, 2.0);
    "expm1(x)", a.x.exp_m1(), Ulp(3.0, 2.0);
    "log(x)", a.x.ln(), Ulp(3.0, 2.0);
    "log2(x)", a.x.log2(), Ulp(3.0, 2.0);
    "log10(x)", a.x.log10(), Ulp(3.0, 2.0);
    "log1p(x)", a.x.ln_1p(), Ulp(2.0, 2.0);
    "pow(x, y)", a.x.powf(a.y), Ulp(16.0, 4.0);
    "powr(x, y)", exact::powr(a.x, a.y), Ulp(16.0, 4.0);
    "pown(x, n)", a.x.powf(a.n.into()), Ulp(16.0, 4.0);
    "rootn(x, n)", exact::rootn(a.x, a.n), Ulp(16.0, 4.0);
    "rsqrt(x)", 1.0 / a.x.sqrt(), Ulp(2.0, 1.0);
    "cbrt(x)", libm::cbrt(a.x), Ulp(2.0, 2.0);
    "hypot(x, y)", a.x.hypot(a.y), Ulp(4.0, 2.0);
    "sinh(x)", a.x.sinh(), Ulp(4.0, 2.0);
    "cosh(x)", a.x.cosh(), Ulp(4.0, 2.0);
    "tanh(x)", a.x.tanh(), Ulp(5.0, 2.0);
    "asinh(x)", libm::asinh(a.x), Ulp(4.0, 2.0);
    "acosh(x)", if a.x < 1.0 { f64::NAN } else { libm::acosh(a.x) }, Ulp(4.0, 2.0);
    "atanh(x)", libm::atanh(a.x), Ulp(5.0, 2.0);
    "erf(x)", libm::erf(a.x), Ulp(16.0, 4.0);
    "erfc(x)", libm::erfc(a.x), Ulp(16.0, 4.0);
    "tgamma(x)", libm::tgamma(a.x), Ulp(16.0, 4.0);
    "lgamma(fabs(x))", libm::lgamma(a.x.abs()), Ulp(16.0, 4.0);
    "lgamma(x)", libm::lgamma(a.x), Absolute(-6), Between(-7.0, 0.0);
    "(lgamma_r(x, &k), k)", exact::gamma_sign(a.x), Integer;
};

pub const TRIGONOMETRIC: &[Case] = cases! { a;
    "sin(x)", a.x.sin(), Ulp(4.0, 2.0);
    "cos(x)", a.x.cos(), Ulp(4.0, 2.0);
    "(sincos(x, &whole), whole)", a.x.cos(), Ulp(4.0, 2.0);
    "tan(x)", a.x.tan(), Ulp(5.0, 2.0);
    "sinpi(x)", exact::sinpi(a.x), Ulp(4.0, 2.0);
    "cospi(x)", exact::cospi(a.x), Ulp(4.0, 2.0);
    "tanpi(x)", exact::sinpi(a.x) / exact::cospi(a.x), Ulp(6.0, 2.0);
    "asin(x)", a.x.asin(), Ulp(4.0, 2.0);
    "acos(x)", a.x.acos(), Ulp(4.0, 2.0);
    "atan(x)", a.x.atan(), Ulp(5.0, 2.0);
    // Tighter than the specification, as PyOpenCL's tests are.
    "atan(x)", a.x.atan(), Ulp(1.5, 2.0), Between(1.0, 2.0);
    "atan2(x, y)", a.x.atan2(a.y), Ulp(6.0, 2.0);
    "asinpi(x)", a.x.asin() / PI, Ulp(5.0, 2.0);
    "acospi(x)", a.x.acos() / PI, Ulp(5.0, 2.0);
    "atanpi(x)", a.x.atan() / PI, Ulp(5.0, 2.0);
    "atan2pi(x, y)", a.x.atan2(a.y) / PI, Ulp(6.0, 2.0);
};

pub const COMMON_AND_GEOMETRIC: &[Case] = cases! { a;
    "min(x, y)", a.x.min(a.y), Exact, Eighths;
    "max(x, y)", a.x.max(a.y), Exact, Eighths;
    "clamp(x, (T)-1, (T)2)", if a.x.is_nan() { -1.0 } else { a.x.clamp(-1.0, 2.0) }, Exact;
    "degrees(x)", a.x.to_degrees(), Ulp(2.0, 2.0);
    "radians(x)", a.x.to_radians(), Ulp(2.0, 2.0);
    "mix(x, y, z)", a.x + (a.y - a.x) * a.z, Exact, Eighths;
    "step(x, y)", if a.y < a.x { 0.0 } else { 1.0 }, Exact;
    "smoothstep((T)0, (T)1, x)", a.x.clamp(0.0, 1.0).powi(2) * (3.0 - 2.0 * a.x.clamp(0.0, 1.0)), Exact, Eighths;
    "sign(x)", if a.x.is_nan() { 0.0 } else if a.x == 0.0 { a.x } else { a.x.signum() }, Exact;
    "dot((T4)(x, y, z, 1), (T4)(y, z, x, 2))", a.x * a.y + a.y * a.z + a.z * a.x + 2.0, Exact, Eighths;
    "cross((T4)(x, y, z, 1), (T4)(1, 2, 3, 4)).y", a.z - 3.0 * a.x, Exact, Eighths;
    "length((T3)(x, y, z))", exact::length(&[a.x, a.y, a.z]), Ulp(2.75, 1.75);
    "distance((T2)(x, y), (T2)(z, 1))", (a.x - a.z).hypot(a.y - 1.0), Ulp(2.0, 1.0), Eighths;
    "normalize(x)", exact::normalize([a.x]), Exact;
    "normalize((T2)(x, y)).x", exact::normalize([a.x, a.y]), Ulp(4.0, 3.0);
    "normalize((T3)(x, y, z)).x", exact::normalize([a.x, a.y, a.z]), Ulp(5.0, 4.0);
};

/// For float alone.
pub const REDUCED: &[Case] = cases! { a;
    "half_sin(x)", a.x.sin(), Ulp(8192.0, 0.0), Between(-65536.0, 65536.0);
    "half_cos(x)", a.x.cos(), Ulp(8192.0, 0.0), Between(-65536.0, 65536.0);
    "half_tan(x)", a.x.tan(), Ulp(8192.0, 0.0), Between(-65536.0, 65536.0);
    "half_exp(x)", a.x.exp(), Ulp(8192.0, 0.0), Between(-87.0, 100.0);
    "half_exp2(x)", a.x.exp2(), Ulp(8192.0, 0.0), Between(-126.0, 140.0);
    "half_exp10(x)", 10f64.powf(a.x), Ulp(8192.0, 0.0), Between(-37.0, 40.0);
    "half_log(x)", a.x.ln(), Ulp(32.0, 0.0);
    "half_log2(x)", a.x.log2(), Ulp(32.0, 0.0);
    "half_log10(x)", a.x.log10(), Ulp(32.0, 0.0);
    "half_powr(x, y)", a.x.powf(a.y), Ulp(8192.0, 0.0), Between(0.15, 30.0);
    "half_sqrt(x)", a.x.sqrt(), Ulp(8192.0, 0.0);
    "half_rsqrt(x)", 1.0 / a.x.sqrt(), Ulp(8192.0, 0.0);
    "half_recip(x)", 1.0 / a.x, Ulp(8192.0, 0.0);
    "half_divide(x, y)", a.x / a.y, Ulp(8192.0, 0.0);
    "native_sin(x)", a.x.sin(), Absolute(-19), Between(-PI, PI);
    "native_cos(x)", a.x.cos(), Absolute(-19), Between(-PI, PI);
    "native_sqrt(x)", a.x.sqrt(), Ulp(8.0, 0.0), Between(0.0, 100.0);
    "native_rsqrt(x)", 1.0 / a.x.sqrt(), Ulp(8.0, 0.0), Between(0.0, 100.0);
    "native_recip(x)", 1.0 / a.x, Ulp(8.0, 0.0), Between(-100.0, 100.0);
    "native_divide(x, y)", a.x / a.y, Ulp(8.0, 0.0), Between(-100.0, 100.0);
    "fast_distance((T2)(x, y), (T2)(z, 1))", (a.x - a.z).hypot(a.y - 1.0), Ulp(8192.0, 0.0), Eighths;
    "fast_normalize((T2)(x, y)).x", exact::normalize([a.x, a.y]), Ulp(8192.0, 0.0), Eighths;
};

/// For float under `-cl-fast-relaxed-math`.
pub const RELAXED: &[Case] = cases! { a;
    "exp(x)", a.x.exp(), Growing, Between(-87.0, 88.7);
    "exp(x)", a.x.exp(), Growing, Between(-1.0, 1.0);
    "exp2(x)", a.x.exp2(), Growing, Between(-126.0, 127.99);
    "exp10(x)", 10f64.powf(a.x), Ulp(8192.0, 0.0), Between(-37.0, 38.0);
    "pow(x, y)", a.x.powf(a.y), Ulp(8192.0, 0.0), Between(0.05, 25.0);
    "pown(x, n % 20)", a.x.powi(a.n % 20), Ulp(8192.0, 0.0), Between(-3.0, -0.1);
    "rsqrt(x)", 1.0 / a.x.sqrt(), Ulp(2.0, 0.0), Between(0.0, 100.0);
    "x / y", a.x / a.y, Ulp(2.5, 0.0), Between(-100.0, 100.0);
    "sin(x)", a.x.sin(), Absolute(-11), Between(-PI, PI);
    "cos(x)", a.x.cos(), Absolute(-11), Between(-PI, PI);
    "tan(x)", a.x.tan(), Ulp(8192.0, 0.0), Between(-1.5, 1.5);
    "asin(x)", a.x.asin(), Ulp(4096.0, 0.0), Between(-1.0, 1.0);
    "acos(x)", a.x.acos(), Ulp(4096.0, 0.0), Between(-1.0, 1.0);
    "atan(x)", a.x.atan(), Ulp(4096.0, 0.0), Between(-4.0, 4.0);
    "tanh(x)", a.x.tanh(), Ulp(8192.0, 0.0), Between(-10.0, 10.0);
};
