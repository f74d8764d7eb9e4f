//! Each operation, on values loaded from memory, must give what LLVM's constant folder gives.

use crate::{lift, parse, run};
use softwarp_llvm::Context;
use std::fmt::Write;

const SAMPLES: usize = 40;
/// The bytes for each result and each operand.
const CELL: usize = 64;
const WIDTHS: [u32; 13] = [1, 2, 7, 8, 16, 24, 32, 33, 48, 64, 65, 128, 160];
const REALS: [(&str, u32); 3] = [("half", 16), ("float", 32), ("double", 64)];

/// Bits that are often at an edge: of an integer, of a shift amount, or of a real's exponent.
fn random_bits(random: &mut fastrand::Rng, bits: u32) -> String {
    let top = |count: u32| format!("{}", -(1i128 << (bits.saturating_sub(count)).min(126)));
    let value = match random.u32(..8) {
        0 => random.i128(-2..3),
        1 | 2 => random.i128(0..bits.into()),
        3 => (1 << (bits.min(127) - 1)) - random.i128(0..2),
        4 => return top(random.u32(1..14)),
        5 => (1 << (bits.clamp(2, 127) - 2)) + (random.i128(-64..64) << bits.min(127).saturating_sub(11)),
        _ => random.i128(..),
    };
    let unused = 128 - bits.min(128);
    (value << unused >> unused).to_string()
}

/// `body` makes `%r` of type `result` from `%a`, `%b` and `%c`. `ARG` has `bits`, and the result `result_bits`.
fn check(body: &str, (argument, bits): (&str, u32), (result, result_bits): (&str, u32)) {
    let mut random = fastrand::Rng::with_seed(u64::from(bits));
    let body = body.replace("ARG", argument).replace("RESULT", result);
    let mut text = format!(
        "define internal {result} @f({argument} %a, {argument} %b, {argument} %c) alwaysinline {{\n{body}\nret {result} %r\n}}\n"
    );
    text += "define void @k(ptr %out) {\n";
    let stored = result_bits.next_multiple_of(8);
    for sample in 0..SAMPLES {
        writeln!(text, "%p{sample} = getelementptr i8, ptr %out, i64 {}", sample * CELL).unwrap();
        for name in ["a", "b", "c"] {
            writeln!(
                text,
                "%{name}m{sample} = alloca i{bits}\nstore i{bits} {}, ptr %{name}m{sample}",
                random_bits(&mut random, bits)
            )
            .unwrap();
            writeln!(text, "%{name}i{sample} = load i{bits}, ptr %{name}m{sample}").unwrap();
            writeln!(text, "%{name}{sample} = bitcast i{bits} %{name}i{sample} to {argument}").unwrap();
        }
        writeln!(
            text,
            "%r{sample} = call {result} @f({argument} %a{sample}, {argument} %b{sample}, {argument} %c{sample})"
        )
        .unwrap();
        let mut value = format!("%r{sample}");
        if REALS.iter().any(|real| real.0 == result) {
            writeln!(text, "%n{sample} = fcmp uno {result} {value}, 0.0\n%s{sample} = select i1 %n{sample}, {result} 0.75, {result} {value}").unwrap();
            value = format!("%s{sample}");
        }
        writeln!(text, "%i{sample} = bitcast {result} {value} to i{result_bits}").unwrap();
        let widen = if stored == result_bits { "bitcast" } else { "zext" };
        writeln!(
            text,
            "%w{sample} = {widen} i{result_bits} %i{sample} to i{stored}\nstore i{stored} %w{sample}, ptr %p{sample}"
        )
        .unwrap();
    }
    text += "ret void\n}";
    let found = run(&lift(&text).unwrap(), vec![0; SAMPLES * CELL], &[]);
    let expected = fold(&text);
    assert!(expected.iter().any(Option::is_some), "nothing folds in `{body}`");
    for (sample, expected) in expected.into_iter().enumerate() {
        let Some(expected) = expected else { continue };
        let text = format!("define void @k(ptr %out) {{\nstore {expected}, ptr %out\nret void\n}}");
        let wanted = run(&lift(&text).unwrap(), vec![0; CELL], &[]);
        assert_eq!(found[sample * CELL..][..CELL], wanted, "sample {sample} of `{body}` should be {expected}");
    }
}

/// The number that LLVM stores for each sample, unless the result is undefined.
fn fold(text: &str) -> Vec<Option<String>> {
    let context = Context::default();
    let mut module = parse(&context, text);
    module.run_passes("always-inline,function(mem2reg,instsimplify)");
    let folded = module.to_string();
    let stored = folded.lines().filter_map(|line| Some(line.trim().strip_prefix("store ")?.split_once(',')?.0));
    stored
        .map(|value| {
            value
                .split_once(' ')
                .filter(|it| it.1.starts_with(|c: char| c == '-' || c.is_ascii_digit()))
                .map(|_| value.into())
        })
        .collect()
}

fn for_integers(widths: &[u32], bodies: impl IntoIterator<Item = String>, result: Option<u32>) {
    for body in bodies {
        for &bits in widths {
            let result = result.unwrap_or(bits);
            check(&body, (&format!("i{bits}"), bits), (&format!("i{result}"), result));
        }
    }
}

fn each(names: &str, template: &str) -> Vec<String> {
    names.split(' ').map(|name| template.replace("NAME", name)).collect()
}

#[test]
fn integer_instructions() {
    for_integers(&WIDTHS, each("add sub mul and or xor", "%r = NAME ARG %a, %b"), None);
    for_integers(&WIDTHS[1..], each("shl lshr ashr", "%r = NAME ARG %a, %b"), None);
    for_integers(&[2, 8, 24, 32, 33, 64, 65], each("udiv sdiv urem srem", "%r = NAME ARG %a, %b"), None);
    for_integers(&WIDTHS, each("eq ne ult uge slt sgt sle", "%r = icmp NAME ARG %a, %b"), Some(1));
    for to in [3, 32, 64, 100, 192] {
        let (narrower, wider) = WIDTHS.iter().filter(|&&bits| bits != to).partition::<Vec<u32>, _>(|&&bits| bits < to);
        for_integers(&narrower, each("zext sext", "%r = NAME ARG %a to RESULT"), Some(to));
        for_integers(&wider, each("trunc", "%r = NAME ARG %a to RESULT"), Some(to));
    }
}

#[test]
fn integer_intrinsics() {
    let widths = [1, 7, 8, 32, 33, 64, 128];
    let pairs = "smin umax sadd.sat uadd.sat ssub.sat usub.sat";
    for_integers(&widths, each(pairs, "%r = call ARG @llvm.NAME(ARG %a, ARG %b)"), None);
    for_integers(&widths, each("abs ctlz cttz", "%r = call ARG @llvm.NAME(ARG %a, i1 0)"), None);
    for_integers(&widths, each("ctpop bitreverse", "%r = call ARG @llvm.NAME(ARG %a)"), None);
    for_integers(&[16, 48, 64, 160], each("bswap", "%r = call ARG @llvm.NAME(ARG %a)"), None);
    for_integers(&widths[..6], each("fshl fshr", "%r = call ARG @llvm.NAME(ARG %a, ARG %b, ARG %c)"), None);
    for_integers(&[24, 128], each("fshl fshr", "%r = call ARG @llvm.NAME(ARG %a, ARG %b, ARG 77)"), None);
    for_integers(&widths, each("scmp ucmp", "%r = call i2 @llvm.NAME(ARG %a, ARG %b)"), Some(2));
    let overflow = "%p = call {ARG, i1} @llvm.NAME.with.overflow(ARG %a, ARG %b)\n%r = extractvalue {ARG, i1} %p, 1";
    for_integers(&widths, each("sadd uadd ssub usub smul umul", overflow), Some(1));
}

#[test]
fn real_operations() {
    let same = [
        each("fadd fmul fdiv", "%r = NAME ARG %a, %b"),
        each("round roundeven floor", "%r = call ARG @llvm.NAME(ARG %a)"),
        each("minimum maximum minimumnum copysign", "%r = call ARG @llvm.NAME(ARG %a, ARG %b)"),
        each("fma", "%r = call ARG @llvm.NAME(ARG %a, ARG %b, ARG %c)"),
        each("-2000 -1050 -140 -20 3 140 1100", "%r = call ARG @llvm.ldexp(ARG %a, i32 NAME)"),
        each("0", "%p = call {ARG, i32} @llvm.frexp(ARG %a)\n%r = extractvalue {ARG, i32} %p, NAME"),
    ];
    let tests = [
        each("3 264 516 96 144 85 682", "%r = call i1 @llvm.is.fpclass(ARG %a, i32 NAME)"),
        each("oeq ult one uge ord", "%r = fcmp NAME ARG %a, %b"),
    ];
    for real in REALS {
        same.iter().flatten().for_each(|body| check(body, real, real));
        tests.iter().flatten().for_each(|body| check(body, real, ("i1", 1)));
        for integer in [("i5", 5), ("i32", 32), ("i64", 64)] {
            each("fptosi fptoui", "%r = call RESULT @llvm.NAME.sat(ARG %a)")
                .iter()
                .for_each(|body| check(body, real, integer));
            each("sitofp uitofp", "%r = NAME ARG %a to RESULT").iter().for_each(|body| check(body, integer, real));
        }
    }
    check("%r = fptrunc double %a to half", REALS[2], REALS[0]);
}

#[test]
fn vectors() {
    for (vector, bits) in [("<8 x i1>", 8), ("<4 x i8>", 32), ("<3 x i32>", 96), ("<4 x i24>", 96), ("<2 x i64>", 128)]
    {
        let element = vector[5..].trim_end_matches('>');
        let scalar = (element, element[1..].parse().unwrap());
        for body in each("add xor smax umin", &format!("%r = call {element} @llvm.vector.reduce.NAME(ARG %a)")) {
            check(&body, (vector, bits), scalar);
        }
        let index = format!("%w = bitcast ARG %b to i{bits}\n%i = trunc i{bits} %w to i2\n");
        check(&format!("{index}%r = extractelement ARG %a, i2 %i"), (vector, bits), scalar);
        check(&format!("{index}%r = insertelement ARG %a, {element} 1, i2 %i"), (vector, bits), (vector, bits));
        check(
            "%m = icmp slt ARG %a, %b\n%r = select MASK %m, ARG %c, ARG %a"
                .replace("MASK", &format!("{}i1>", &vector[..5]))
                .as_str(),
            (vector, bits),
            (vector, bits),
        );
        let pair = format!("<2 x {element}>");
        check("%r = shufflevector ARG %a, ARG %b, <2 x i32> <i32 3, i32 0>", (vector, bits), (&pair, 2 * scalar.1));
    }
}
