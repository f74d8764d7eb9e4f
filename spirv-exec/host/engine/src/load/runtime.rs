//! The functions that LLVM calls where the CPU lacks an instruction. Kernels can reach nothing else by name.

use half::f16;

macro_rules! real_functions {
    ($name:expr; $($c_name:literal => $method:ident($first:ident $(, $rest:ident)*),)*) => {
        $({
            extern "C" fn single($first: f32 $(, $rest: f32)*) -> f32 {
                $first.$method($($rest),*)
            }
            extern "C" fn double($first: f64 $(, $rest: f64)*) -> f64 {
                $first.$method($($rest),*)
            }
            match $name {
                $c_name => return Some(double as *const () as u64),
                concat!($c_name, "f") => return Some(single as *const () as u64),
                _ => {}
            }
        })*
    };
}

pub fn address(name: &str) -> Option<u64> {
    real_functions! { name;
        "fma" => mul_add(a, b, c),
        "fmin" => min(a, b),
        "fmax" => max(a, b),
        "sqrt" => sqrt(a),
        "floor" => floor(a),
        "ceil" => ceil(a),
        "trunc" => trunc(a),
        "round" => round(a),
        "rint" => round_ties_even(a),
        "nearbyint" => round_ties_even(a),
        "roundeven" => round_ties_even(a),
    }
    let function = match name {
        "memcpy" => libc::memcpy as *const (),
        "memmove" => libc::memmove as *const (),
        "memset" => libc::memset as *const (),
        "__extendhfsf2" => half_to_single as *const (),
        "__extendhfdf2" => half_to_double as *const (),
        "__truncsfhf2" => single_to_half as *const (),
        "__truncdfhf2" => double_to_half as *const (),
        _ => return None,
    };
    Some(function as u64)
}

/// A half travels in the low bits of a floating-point register.
type HalfRegister = f32;

extern "C" fn half_to_single(half: HalfRegister) -> f32 {
    f16::from_bits(half.to_bits() as u16).to_f32()
}

extern "C" fn half_to_double(half: HalfRegister) -> f64 {
    half_to_single(half).into()
}

extern "C" fn single_to_half(single: f32) -> HalfRegister {
    f32::from_bits(f16::from_f32(single).to_bits().into())
}

extern "C" fn double_to_half(double: f64) -> HalfRegister {
    // Rounding to odd first keeps the second rounding from meeting a false tie.
    const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let bits = double.to_bits();
    let odd = if bits & DROPPED == 0 { bits } else { (bits & !DROPPED) | (DROPPED + 1) };
    single_to_half(f64::from_bits(odd) as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_double_is_rounded_to_half_once() {
        let tie: f64 = 1.0 + 1.0 / 2048.0;
        for (double, half) in
            [(tie, 0x3c00), (tie.next_up(), 0x3c01), (-tie.next_up(), 0xbc01), (1e300, 0x7c00), (1e-300, 0)]
        {
            assert_eq!(double_to_half(double).to_bits(), half, "{double}");
        }
        assert!(half_to_double(double_to_half(f64::NAN)).is_nan());
    }
}
