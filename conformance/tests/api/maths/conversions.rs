//! Every scalar conversion, in every rounding mode, and the loads and stores of halves.

use super::format::{DOUBLE, FLOAT, FORMATS, Format, HALF, Rounding, same};
use super::{Evaluation, ITEMS, evaluate, on_each_instruction_set};
use fastrand::Rng;

const MODES: [(&str, Rounding); 4] =
    [("_rte", Rounding::Nearest), ("_rtz", Rounding::Zero), ("_rtp", Rounding::Up), ("_rtn", Rounding::Down)];

#[derive(Clone, Copy)]
struct Integer {
    name: &'static str,
    least: i128,
    greatest: i128,
}

macro_rules! integers {
    ($($name:literal $type:ty),*) => {
        [$(Integer { name: $name, least: <$type>::MIN as i128, greatest: <$type>::MAX as i128 }),*]
    };
}

const INTEGERS: [Integer; 8] =
    integers!("char" i8, "uchar" u8, "short" i16, "ushort" u16, "int" i32, "uint" u32, "long" i64, "ulong" u64);

impl Integer {
    fn wrap(self, x: i128) -> i128 {
        (x - self.least).rem_euclid(self.greatest - self.least + 1) + self.least
    }

    fn saturate(self, x: i128) -> i128 {
        x.clamp(self.least, self.greatest)
    }
}

/// A few runs of ones, which make for ties, carries and the ends of ranges.
fn patterned(rng: &mut Rng) -> i128 {
    let top = rng.u32(..=64);
    let magnitude =
        (1i128 << top) + (0..rng.u8(..4)).map(|_| i128::from(rng.i8(-1..=1)) << rng.u32(..=top)).sum::<i128>();
    if rng.bool() { magnitude } else { -magnitude }
}

fn reals(format: Format, rng: &mut Rng) -> Vec<f64> {
    let mut values = format.special_values();
    values.resize_with(ITEMS, || match rng.u8(..3) {
        0 => format.random(rng),
        1 => format.nearest(patterned(rng) as f64 / 2.0),
        _ => format.nearest(libm::scalbn(patterned(rng) as f64, -rng.i32(0..90))),
    });
    values
}

/// Results travel as 64 bits: an integer extended, a real as a double.
#[derive(Default)]
struct Batch {
    evaluations: Vec<Evaluation>,
    expected: Vec<(Vec<u64>, bool)>,
}

impl Batch {
    fn push(&mut self, statements: String, real_result: bool, pairs: impl Iterator<Item = (u64, u64)>) {
        let (inputs, expected) = pairs.map(|(input, output)| ([input, 0, 0, 0], output)).unzip();
        self.evaluations.push(Evaluation { statements, inputs });
        self.expected.push((expected, real_result));
    }

    fn check(self) {
        let results = evaluate(&self.evaluations, "");
        for ((evaluation, (expected, real)), found) in self.evaluations.iter().zip(self.expected).zip(results) {
            for (([input, ..], expected), found) in evaluation.inputs.iter().zip(expected).zip(found) {
                let equal = found == expected || (real && same(f64::from_bits(found), f64::from_bits(expected)));
                assert!(equal, "{} of {input:#x} is {found:#x}, not {expected:#x}", evaluation.statements);
            }
        }
    }
}

fn real_operand(format: Format) -> String {
    format!("convert_{}(as_double(in.x))", format.name)
}

fn check_from_integers() {
    let mut rng = Rng::with_seed(2);
    for from in INTEGERS {
        let mut batch = Batch::default();
        let values: Vec<_> = (0..ITEMS).map(|_| from.wrap(patterned(&mut rng))).collect();
        let operand = format!("({})in.x", from.name);
        for to in INTEGERS {
            for (suffix, fit) in [("", Integer::wrap as fn(Integer, i128) -> i128), ("_sat", Integer::saturate)] {
                let pairs = values.iter().map(|&x| (x as u64, fit(to, x) as u64));
                batch.push(format!("out = convert_{}{suffix}({operand});", to.name), false, pairs);
            }
        }
        for to in FORMATS {
            for (suffix, mode) in MODES {
                let pairs = values.iter().map(|&x| (x as u64, to.round_integer(x, mode).to_bits()));
                batch.push(format!("out = as_ulong((double)convert_{}{suffix}({operand}));", to.name), true, pairs);
            }
        }
        batch.check();
    }
}

fn check_reals_to_integers() {
    let mut rng = Rng::with_seed(3);
    for from in FORMATS {
        let mut batch = Batch::default();
        let (values, operand) = (reals(from, &mut rng), real_operand(from));
        for to in INTEGERS {
            for (suffix, mode) in MODES {
                let pair = |x: f64| (x.to_bits(), to.saturate(mode.to_integer(x) as i128) as u64);
                let saturated = format!("out = convert_{}_sat{suffix}({operand});", to.name);
                batch.push(saturated, false, values.iter().copied().map(pair));
                // Without saturation, a value out of range has no defined result.
                let fits = |x: f64| x.is_finite() && (to.least..=to.greatest).contains(&(mode.to_integer(x) as i128));
                let pairs = values.iter().map(|&x| pair(if fits(x) { x } else { 0.0 }));
                batch.push(format!("out = convert_{}{suffix}({operand});", to.name), false, pairs);
            }
        }
        batch.check();
    }
}

fn check_between_reals() {
    let mut rng = Rng::with_seed(4);
    let mut batch = Batch::default();
    for from in FORMATS {
        let (values, operand) = (reals(from, &mut rng), real_operand(from));
        for (suffix, mode) in MODES {
            let pairs = |to: Format| values.iter().map(move |&x| (x.to_bits(), to.round(x, mode).to_bits()));
            for to in FORMATS {
                batch.push(format!("out = as_ulong((double)convert_{}{suffix}({operand}));", to.name), true, pairs(to));
            }
            if [FLOAT, DOUBLE].contains(&from) {
                let store = format!("half stored[2]; vstore_half{suffix}({operand}, 1, stored);");
                batch.push(format!("{store} out = as_ulong((double)vload_half(1, stored));"), true, pairs(HALF));
            }
        }
    }
    batch.check();
}

#[test]
fn from_integers() {
    on_each_instruction_set(check_from_integers);
}

#[test]
fn reals_to_integers() {
    on_each_instruction_set(check_reals_to_integers);
}

#[test]
fn between_reals() {
    on_each_instruction_set(check_between_reals);
}
