//! Damaged modules are translated or refused, and never panic.

use crate::tools::sample;
use softwarp_spirv::{specialization_constants, translate};

fn damage(original: &[u32], random: &mut softwarp_fuzz::Rng) -> Vec<u8> {
    let mut words = original.to_vec();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
        match random.u32(..8) {
            0 => words[at] ^= 1 << random.u32(..32),
            1 => words[at] = random.choice([0, 1, 0xffff, 1 << 31, u32::MAX]).unwrap(),
            2 => words[at] = words[other],
            3 if random.u32(..8) == 0 => words.truncate(at + 1),
            // Another opcode with the same operands.
            3 | 4 if words[at] > 0xffff => words[at] = words[at] & !0xffff | random.u32(..404),
            // Another id, which keeps the stream well-formed and so reaches furthest.
            _ if words[at] <= 0xffff => words[at] = random.u32(..original[3]),
            _ => {}
        }
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn fuzzed_modules_never_panic() {
    let originals = [sample("-O2", ""), sample("-O0 -g", "")];
    let originals =
        originals.map(|bytes| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect::<Vec<_>>());
    softwarp_fuzz::seeds(600, |random| {
        let bytes = damage(&originals[random.usize(..originals.len())], random);
        specialization_constants(&bytes).and_then(|_| translate(&bytes, &[])).is_ok()
    });
}
