//! Checks the cases of a table against their references.

use super::format::{DOUBLE, FLOAT, FORMATS, Format, HALF};
use super::table::{self, Arguments, Bound, Case, Domain};
use super::{Evaluation, ITEMS, evaluate, on_each_instruction_set};
use fastrand::Rng;

/// The references are computed in double too, so their own error shows in its results.
const REFERENCE_ULP: f64 = 1.0;

/// Where any value goes, the first items take every pair of special values.
fn arguments(domain: Domain, format: Format, rng: &mut Rng) -> Vec<Arguments> {
    let special = format.special_values();
    let mut make = |item: usize| {
        let mut real = |special_index: usize| match domain {
            Domain::Any if item < special.len().pow(2) => special[special_index % special.len()],
            Domain::Any => format.random(rng),
            Domain::Between(low, high) => format.nearest(low + (high - low) * rng.f64()),
            Domain::Eighths => f64::from(rng.i8(-15..16)) / 8.0,
        };
        let (x, y, z) = (real(item), real(item / special.len()), real(item / 7));
        let n =
            if item < special.len().pow(2) { (item / special.len()) as i32 - 8 } else { rng.i32(..) >> rng.u8(..32) };
        Arguments { x, y, z, n, format }
    };
    (0..ITEMS).map(&mut make).collect()
}

fn evaluation(case: &Case, format: Format, arguments: &[Arguments]) -> Evaluation {
    let (name, expression) = (format.name, case.expression);
    let code = if format == HALF {
        "ushort"
    } else if format == FLOAT {
        "uint"
    } else {
        "ulong"
    };
    Evaluation {
        statements: format!(
            "typedef {name} T; typedef {name}2 T2; typedef {name}3 T3; typedef {name}4 T4; typedef {code} Code;
             T x = convert_{name}(as_double(in.x)), y = convert_{name}(as_double(in.y));
             T z = convert_{name}(as_double(in.z)), whole; int n = in.w, k;
             out = as_ulong((double)({expression}));"
        ),
        inputs: arguments.iter().map(|a| [a.x.to_bits(), a.y.to_bits(), a.z.to_bits(), a.n as u64]).collect(),
    }
}

fn within(bound: Bound, found: f64, expected: f64, arguments: Arguments) -> bool {
    let format = arguments.format;
    let error = format.error(found, expected);
    match bound {
        Bound::Exact => error == 0.0,
        Bound::Integer => found == expected,
        Bound::Ulp(_, ulp) if format == HALF => error <= ulp,
        Bound::Ulp(ulp, _) if format == DOUBLE => error <= ulp + REFERENCE_ULP,
        Bound::Ulp(ulp, _) => error <= ulp,
        Bound::Growing => error <= 3.0 + (2.0 * arguments.x).abs().floor(),
        Bound::Absolute(power) => found == expected || (found - expected).abs() <= libm::scalbn(1.0, power),
    }
}

fn check(cases: &[Case], formats: &[Format], options: &str) {
    let mut rng = Rng::with_seed(1);
    let mut failures = Vec::new();
    for &format in formats {
        let inputs: Vec<_> = cases.iter().map(|case| arguments(case.domain, format, &mut rng)).collect();
        let evaluations: Vec<_> = cases.iter().zip(&inputs).map(|(case, a)| evaluation(case, format, a)).collect();
        for ((case, inputs), results) in cases.iter().zip(inputs).zip(evaluate(&evaluations, options)) {
            failures.extend(inputs.into_iter().zip(results).find_map(|(a, bits)| {
                let (found, expected) = (f64::from_bits(bits), (case.reference)(a));
                (!within(case.bound, found, expected, a)).then(|| {
                    let operands = (a.x, a.y, a.z, a.n);
                    format!("{} {} of {operands:?} is {found:e}, not {expected:e}", format.name, case.expression)
                })
            }));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn exact() {
    on_each_instruction_set(|| check(table::EXACT, &FORMATS, ""));
}

#[test]
fn exponential() {
    on_each_instruction_set(|| check(table::EXPONENTIAL, &FORMATS, ""));
}

#[test]
fn trigonometric() {
    on_each_instruction_set(|| check(table::TRIGONOMETRIC, &FORMATS, ""));
}

#[test]
fn common_and_geometric() {
    on_each_instruction_set(|| check(table::COMMON_AND_GEOMETRIC, &FORMATS, ""));
}

#[test]
fn half_and_native() {
    on_each_instruction_set(|| check(table::REDUCED, &[FLOAT], ""));
}

#[test]
fn relaxed() {
    on_each_instruction_set(|| check(table::RELAXED, &[FLOAT], "-cl-fast-relaxed-math"));
}
