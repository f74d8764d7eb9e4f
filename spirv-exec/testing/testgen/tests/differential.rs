//! Compiled code against the interpreter, and the generator's own promises.

use softwarp_testgen::{Case, Judge, generate, shrink};
use std::process::{Command, Stdio};

const SEEDS: usize = 300;

fn testgen() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_softwarp-testgen"));
    command.stdout(Stdio::piped());
    command
}

#[test]
fn random_kernels_agree() {
    let share = SEEDS.div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
    let start = |first: usize| testgen().args(["run", &first.to_string(), &share.to_string()]).spawn().unwrap();
    let runs: Vec<_> = (0..SEEDS).step_by(share).map(start).collect();
    let reports: Vec<_> = runs.into_iter().map(|run| run.wait_with_output().unwrap().stdout).collect();
    for report in reports {
        assert_eq!(String::from_utf8_lossy(&report), format!("{share} passed, 0 failed\n"));
    }
}

/// The folder is the place for a shrunk failure, once it is fixed.
#[test]
fn stored_cases_agree() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    assert!(testgen().arg("check").args(files.map(|file| file.unwrap().path())).status().unwrap().success());
}

/// An address is one thing that the interpreter and compiled code do not share.
#[test]
fn differences_and_stray_accesses_are_noticed() {
    let (judge, case) = (Judge::new(None).unwrap(), include_str!("cases/wrapping_indices.cl"));
    for (fault, expected) in [("(ulong)in", "compiled code differs: 46 words of `out1`"), ("in[-1]", "out of bounds")] {
        let error = judge.check(&case.replace(": 1;", &format!(": {fault};")).parse().unwrap()).unwrap_err();
        assert!(format!("{error:#}").contains(expected), "{error:#}");
    }
}

#[test]
fn the_seeds_cover_every_construct() {
    let cases: Vec<_> = (0..SEEDS as u64).map(|seed| generate(seed, false)).collect();
    let sources: Vec<_> = cases.iter().map(Case::source).collect();
    let constructs = "switch ,continue;,goto after,goto middle,return; },phase ^= 1,local uint counts,atomic_cmpxchg,\
        sub_group_shuffle,sub_group_non_uniform,work_group_,noinline,vstore,= record;,? a0 : a1,to_global,fma(";
    for construct in constructs.split(',') {
        assert!(sources.iter().filter(|source| source.contains(construct)).count() >= 2, "{construct}");
    }
    assert!(cases.iter().any(|case| case.setup.work_dim == 3 && case.setup.global[0] % case.setup.local[0] != 0));
}

#[test]
fn a_seed_gives_one_case_which_survives_printing() {
    let (case, printed) = (generate(7, false), generate(7, false).to_string());
    let read: Case = printed.parse().unwrap();
    assert_eq!((read.source(), read.setup), (case.source(), case.setup));
}

#[test]
fn shrinking_keeps_the_fault_and_drops_the_rest() {
    let fails = |case: &Case| case.source().contains("switch");
    let case = (0..).map(|seed| generate(seed, false)).find(|case| fails(case) && case.source().len() > 4000).unwrap();
    let small = shrink(case, fails);
    assert!(fails(&small) && small.source().len() < 2000, "{small}");
}
