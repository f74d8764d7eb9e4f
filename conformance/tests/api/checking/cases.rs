//! Files of kernels in which each faulty line ends in `// <- KIND`. A race has both of its lines marked.

use super::{checked, findings};
use crate::spirv::compile_both;
use crate::support::*;
use std::collections::BTreeSet;

const ITEMS: usize = 128;
const GROUP: usize = 64;
const FORM: &str = "CASE_FORM";
const WAYS: [&[(&str, &str)]; 5] = [
    &[],
    &[("SOFTWARP_WIDTH", "1"), ("SOFTWARP_THREADS", "1")],
    &[("SOFTWARP_WIDTH", "4"), ("SOFTWARP_SHUFFLE", "7")],
    &[(FORM, "SPIR")],
    &[(FORM, "SPIR-V")],
];
const HEAD: &str = "#define CASE(name) kernel void name(global int *v, global int *w, local int *lent)
#define ID ((int)get_global_id(0))
#define LOCAL_ID ((int)get_local_id(0))
#line 1
";

/// `v` and `w` hold each work-item's id, and `lent` has an `int` for each work-item of a group.
fn launch_all(cases: &str) {
    let (cl, source) = (Session::new(), format!("{HEAD}{cases}"));
    let modules = || compile_both(&source, &["-O0", "-g"]);
    let program = match std::env::var(FORM).as_deref() {
        Ok("SPIR") => built(cl.binary(&modules()[0]).unwrap(), "-x spir"),
        Ok(_) => built(cl.spirv(&modules()[1]).unwrap(), ""),
        Err(_) => built(cl.source(&source), "-cl-std=CL3.0"),
    };
    let ids = Vec::from_iter(0..ITEMS as i32);
    for name in cases.split("CASE(").skip(1).map(|rest| rest.split(')').next().unwrap()) {
        let arguments: [&dyn Argument; 3] = [&cl.buffer(&ids), &cl.buffer(&ids), &Local(4 * GROUP)];
        cl.launch(&kernel_of(&program, name), &[ITEMS], Some(&[GROUP]), &arguments);
    }
}

fn expect_the_marked_lines(cases: &str) {
    let marks = (1..).zip(cases.lines()).filter_map(|(number, line)| Some((number, line.split_once("// <- ")?.1)));
    let marked: BTreeSet<(u64, &str)> = marks.collect();
    for way in WAYS {
        let (report, _) = checked(way, || launch_all(cases));
        let found = findings(&report).iter().flat_map(|finding| {
            let lines = ["line", "other_line"].into_iter().filter_map(|field| finding[field].as_u64());
            lines.map(|line| (line, finding["kind"].as_str().unwrap()))
        });
        let found: BTreeSet<_> = found.collect();
        let (missed, accused) = (&marked - &found, &found - &marked);
        assert!(missed.is_empty() && accused.is_empty(), "with {way:?}: missed {missed:?}, accused {accused:?}");
    }
}

#[test]
fn bad_addresses_are_found_in_every_space() {
    expect_the_marked_lines(include_str!("addresses.cl"));
}

#[test]
fn races_and_split_barriers_are_found_whatever_the_schedule() {
    expect_the_marked_lines(include_str!("races.cl"));
}

#[test]
fn unset_values_and_divisions_by_zero_are_found() {
    expect_the_marked_lines(include_str!("values.cl"));
}
