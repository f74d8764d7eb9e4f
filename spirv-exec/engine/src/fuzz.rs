//! Seeded damage to valid input, for the tests of parsers.

/// Calls `check` with damaged copies of the samples: 5,000 of them, or as many as `FUZZ_ROUNDS` says.
pub fn texts(samples: &[&str], mut check: impl FnMut(&[u8])) {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(5000, |rounds| rounds.parse().expect("a number"));
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = samples[random.usize(..samples.len())].as_bytes().to_vec();
        for _ in 0..random.usize(1..5) {
            let donor = samples[random.usize(..samples.len())].as_bytes();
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
        check(&bytes);
    }
}
