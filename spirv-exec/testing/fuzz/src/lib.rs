//! Seeded damage to valid input, for the tests of parsers. Their names start with `fuzzed_`.
#![forbid(unsafe_code)]

pub use fastrand::Rng;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

/// Gives `check` one seed after another: `short` of them, and then more until `FUZZ_SECONDS` have passed. It says
/// whether the parser accepted the input. Both answers must occur, or the test has lost its teeth.
pub fn seeds(short: u64, mut check: impl FnMut(&mut Rng) -> bool) {
    let seconds = std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().expect("a whole number"));
    let (start, mut seed, mut accepted) = (Instant::now(), 0, 0);
    while seed < short || start.elapsed() < Duration::from_secs(seconds) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| check(&mut Rng::with_seed(seed))));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed} fails")));
        seed += 1;
    }
    println!("{accepted} of {seed} inputs were accepted, in {:.0?}", start.elapsed());
    assert!((1..seed).contains(&accepted));
}

/// One of the samples, with a few bytes cut, changed, or brought in from another.
pub fn damaged(samples: &[impl AsRef<[u8]>], random: &mut Rng) -> Vec<u8> {
    let mut bytes = samples[random.usize(..samples.len())].as_ref().to_vec();
    for _ in 0..random.usize(1..5) {
        let donor = samples[random.usize(..samples.len())].as_ref();
        let from = random.usize(..donor.len());
        let inserted = match random.u8(..4) {
            0 => vec![],
            1 => vec![random.u8(..)],
            2 => (random.u64(..) >> random.u32(..64)).to_string().into_bytes(),
            _ => donor[from..donor.len().min(from + random.usize(1..12))].to_vec(),
        };
        let at = random.usize(..=bytes.len());
        bytes.splice(at..bytes.len().min(at + random.usize(..4)), inserted);
    }
    bytes
}

/// [`seeds`] with [`damaged`] text.
pub fn texts(samples: &[&str], mut check: impl FnMut(&str) -> bool) {
    seeds(5000, |random| check(&String::from_utf8_lossy(&damaged(samples, random))));
}
