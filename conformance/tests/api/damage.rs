//! Damaged SPIR and SPIR-V through the API. `DAMAGED_MODULES` sets how many of each are tried.

use crate::spirv::{MIXED, compile_both};
use crate::support::*;
use std::collections::BTreeMap;

/// Changes a few bytes of a module with and without debug information, and builds what `create` makes of them.
fn build_damaged(originals: [Vec<u8>; 2], create: impl Fn(&[u8]) -> Result<Owned, cl_int>) {
    let count = std::env::var("DAMAGED_MODULES").map_or(100, |count| count.parse().unwrap());
    let mut outcomes = BTreeMap::<&str, u64>::new();
    for seed in 0..count {
        let (mut bytes, mut random) = (originals[seed as usize % 2].clone(), fastrand::Rng::with_seed(seed));
        for _ in 0..random.usize(1..4) {
            // Most words of SPIR-V are ids, and another low byte makes another id.
            let at = random.usize(..bytes.len()) & if random.bool() { !3 } else { !0 };
            bytes[at] = if random.bool() { random.u8(..) } else { bytes[at] ^ 1 << random.u32(..8) };
        }
        let outcome = match create(&bytes).map(|program| (try_build(&program, ""), build_log(&program))) {
            Err(CL_INVALID_VALUE | CL_INVALID_BINARY) => "not created",
            Ok((CL_SUCCESS, _)) => "built",
            Ok((CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BINARY, log)) if !log.is_empty() => "not built",
            other => panic!("seed {seed}: {other:?}"),
        };
        *outcomes.entry(outcome).or_default() += 1;
    }
    println!("{outcomes:?}");
    assert!(outcomes.contains_key("built") && outcomes.contains_key("not built"), "{outcomes:?}");
    for original in originals {
        built(create(&original).unwrap(), "");
    }
}

fn originals() -> [[Vec<u8>; 2]; 2] {
    [&["-O2"][..], &["-O0", "-g"]].map(|options| compile_both(MIXED, options))
}

#[test]
fn damaged_spir_is_built_or_refused_with_a_reason() {
    let cl = Session::new();
    build_damaged(originals().map(|[spir, _]| spir), |bytes| cl.binary(bytes));
}

#[test]
fn damaged_spirv_is_built_or_refused_with_a_reason() {
    let cl = Session::new();
    build_damaged(originals().map(|[_, spirv]| spirv), |bytes| cl.spirv(bytes));
}
