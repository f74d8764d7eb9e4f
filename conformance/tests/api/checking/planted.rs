//! Random kernels, which have no faults until one is planted. `CHECKED_SEEDS` sets how many are tried.

use super::{checked, findings, summary};
use crate::support::*;
use softwarp_testgen::{CONTENTS, Dialect, LOCAL_BYTES, Setup, generate};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

/// Statements that are faulty in any work-item that runs them. The last word of `sums` is not otherwise used.
const FAULTS: [(&str, &str); 9] = [
    ("out-of-bounds", "results[16384 + id] = 1;"),
    ("out-of-bounds", "v0 += in[-1 - (int)(v0 % 9999)]; results[id] = v0;"),
    ("out-of-bounds", "lent[4096 + v0 % 3] = 1;"),
    ("out-of-bounds", "{ uint few[3] = {1, 2, 3}; few[3 + v0 % 2] = 0; results[id] = few[v0 % 3]; }"),
    ("out-of-bounds", "{ uint past = 16; v0 += table[past + 1]; results[id] = v0; }"),
    ("misaligned", "results[id] = *(global const uint*)((global const char*)in + (v0 % 64 | 1));"),
    ("division-by-zero", "results[id] = v0 / (p1 / 8);"),
    ("uninitialized", "{ uint2 pair; pair.x = v0; results[id] = pair.x + pair.y; }"),
    ("data-race", "sums[1023] = id + 1;"),
];

fn seeds() -> Range<u64> {
    0..std::env::var("CHECKED_SEEDS").map_or(36, |count| count.parse().unwrap())
}

/// With the kernel named after the seed.
fn random_kernel(seed: u64) -> (String, Setup) {
    let case = generate(seed, Dialect::Strict);
    (case.source().replace("kernel void k(", &format!("kernel void k{seed}(")), case.setup)
}

/// Gives what the buffers hold afterwards.
fn launch(cl: &Session, seed: u64, source: &str, setup: &Setup) -> Vec<Vec<u8>> {
    let kernel = kernel_of(&built(cl.source(source), &setup.options), &format!("k{seed}"));
    let buffers: Vec<_> = CONTENTS.iter().map(|bytes| cl.buffer(bytes)).collect();
    let others = setup.scalars.iter().map(|scalar| scalar as &dyn Argument);
    let arguments = buffers.iter().map(|buffer| buffer as &dyn Argument).chain([&Local(LOCAL_BYTES) as _]);
    set_arguments(&kernel, &Vec::from_iter(arguments.chain(others)));
    let sizes = [setup.offset, setup.global, setup.local].map(|sizes| sizes.map(|size| size as usize));
    let ([offset, global, local], queue) = (sizes.each_ref().map(|sizes| sizes.as_ptr()), cl.queue.handle);
    check!(clEnqueueNDRangeKernel(queue, kernel.handle, setup.work_dim, offset, global, local, 0, null(), null_mut()));
    buffers.iter().map(|buffer| cl.read(buffer)).collect()
}

#[test]
fn random_kernels_are_not_accused_and_keep_their_results() {
    let print_results = || {
        let cl = Session::new();
        for seed in seeds() {
            let (source, setup) = random_kernel(seed);
            let buffers = launch(&cl, seed, &source, &setup);
            println!("{seed}: {:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(buffers));
        }
    };
    let plain = in_own_process(&[], print_results);
    for (kinds, isa) in [("all", ""), ("out-of-bounds", "avx2")] {
        let (report, printed) = checked(&[("SOFTWARP_CHECK", kinds), ("SOFTWARP_ISA", isa)], print_results);
        assert_eq!(summary(&report, &["kernel", "kind", "text"]), [""; 0], "{kinds}");
        assert_eq!(printed.lines().zip(plain.lines()).find(|(checked, plain)| checked != plain), None, "{kinds}");
    }
}

/// The source with a fault before some statement of the kernel, and the fault's kind and line. Each work-item that gets
/// there also sets word 1020 or 1021 of `sums`, as its id is even or odd.
fn plant(seed: u64, source: &str) -> (String, &'static str, usize) {
    let (mut random, mut lines) = (fastrand::Rng::with_seed(seed), Vec::from_iter(source.lines()));
    let start = lines.iter().rposition(|line| line.trim_start().starts_with("int i0 = 0")).unwrap() + 1;
    let follows_statement = |&at: &usize| {
        let is_continued = ["else", "while"].iter().any(|word| lines[at].trim_start().starts_with(word));
        lines[at - 1].ends_with(';') && !lines[at - 1].contains("barrier(") && !is_continued
    };
    let at = random.choice(Vec::from_iter((start..lines.len()).filter(follows_statement))).unwrap();
    let (kind, fault) = FAULTS[seed as usize % FAULTS.len()];
    let planted = format!("atomic_or(&sums[1020 + id % 2], ~0u); {fault}");
    lines.insert(at, &planted);
    (lines.join("\n"), kind, at + 1)
}

#[test]
fn faults_planted_in_random_kernels_are_found_at_their_lines() {
    let (report, printed) = checked(&[], || {
        let cl = Session::new();
        for seed in seeds() {
            let (source, setup) = random_kernel(seed);
            let (source, kind, line) = plant(seed, &source);
            let sums = &launch(&cl, seed, &source, &setup)[4];
            let parities = sums[4080..4088].chunks(4).filter(|word| *word == [0xff; 4]).count();
            // A race takes two work-items.
            if parities > usize::from(kind == "data-race") {
                println!("k{seed} {kind} {line}");
            }
        }
    });
    let (reached, found) = (Vec::from_iter(printed.lines()), summary(&report, &["kernel", "kind", "line"]));
    assert!(reached.len() > seeds().count() / 2, "only {reached:?} were reached");
    assert_eq!(Vec::from_iter(reached.iter().filter(|fault| !found.iter().any(|each| each == *fault))), [&""; 0]);
    let is_planted = |finding: &&serde_json::Value| finding["text"].as_str().unwrap().contains("sums[1020");
    assert_eq!(findings(&report).iter().find(|finding| !is_planted(finding)), None);
}
