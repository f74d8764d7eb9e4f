//! `softwarp check`, as a user runs it.

mod folder;

use folder::{Folder, RUNNER, softwarp};
use serde_json::Value;
use std::fs;
use std::process::Command;

const SOURCE: &str = "void put(global uint *at, uint value) {
    *at = value; // <b>&amp; [x] {0}
}
kernel void overrun(global const uint *in, global uint *out) {
    put(out + 1048570 + get_global_id(0), 1);
}
kernel void race(global const uint *in, global uint *out) {
    local uint tile[32];
    tile[get_local_id(0)] = in[get_global_id(0)];
    out[get_global_id(0)] = tile[0];
}
kernel void fine(global const uint *in, global uint *out) { out[get_global_id(0)] = 1; }";
const FAULTY: &str = "1000000 32 overrun race";
const SMALL: &str = "64 32 overrun race";

fn kinds(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[test]
fn a_million_faults_are_one_finding_with_its_line_calls_and_argument() {
    let folder = Folder::with(&format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")));
    let outcome = folder.launch("check --json report.json", FAULTY);
    outcome.expect(
        66,
        &[
            "error[out-of-bounds]: write of 4 bytes past the end of `out`",
            "2 |     *at = value; //",
            "^ write by work-item 6 of group 0",
            "argument 1, `out`, is a buffer of 4194304 bytes, and the access starts at offset 4194304",
            "error[data-race]: unordered write and read in local memory",
            "softwarp: 2 findings",
        ],
    );
    assert_eq!(outcome.stdout.lines().count(), 2, "the program runs to its end");
    let report = folder.report();
    let (overrun, race) = (&report["findings"][0], &report["findings"][1]);
    assert_eq!([&report["version"], &overrun["count"], &overrun["calls"][1]["line"]], [1, 999_994, 5]);
    assert_eq!([&race["line"], &race["other_line"]], [9, 10]);
}

#[test]
fn the_terminal_counts_findings_that_differ_only_in_their_lines() {
    let lines: String = (1..=8).map(|line| format!("out[get_global_id(0) - {line}00] = 1;\n")).collect();
    let folder = Folder::with(&format!("kernel void k(global uint *in, global uint *out) {{\n{lines}}}"));
    let outcome = folder.launch("check --json report.json", "32 32 k");
    outcome.expect(66, &["- 500]", "3 more places in kernel `k`", "softwarp: 8 findings"]);
    assert!(!outcome.stderr.contains("- 600]"));
    assert_eq!(kinds(&folder.report()["findings"]), ["out-of-bounds"; 8]);
}

#[test]
fn without_findings_the_status_is_the_programs() {
    let folder = Folder::with(SOURCE);
    folder.launch("check", "64 32 fine").expect(0, &["softwarp: 0 findings, 0 warnings"]);
    folder.launch("check", "64 32 absent").expect(1, &["CL_INVALID_KERNEL_NAME", "softwarp: 0 findings"]);
}

#[test]
fn only_the_chosen_kinds_are_reported() {
    let folder = Folder::with(SOURCE);
    for kind in ["out-of-bounds", "data-race"] {
        folder.launch(&format!("check --json report.json --only misaligned,{kind}"), SMALL).expect(66, &[]);
        assert_eq!(kinds(&folder.report()["findings"]), [kind]);
    }
    let refused = folder.launch("check --only races", SMALL);
    refused.expect(1, &["races", "data-race"]);
    assert_eq!(refused.stdout, "");
}

#[test]
fn suppressed_findings_do_not_fail_the_run() {
    let folder = Folder::with(SOURCE);
    let check = |rules: &str| {
        fs::write(folder.path("known.toml"), format!("\u{feff}{}", rules.replace('\n', "\r\n"))).unwrap();
        folder.launch("check --json report.json --suppress known.toml", SMALL)
    };
    let race = "[[suppress]]\nkind = 'data-race'\nobject = 'ti*'\nreason = 'connu à vérifier'\n";
    check(&format!("{race}[[suppress]]\nfunction = 'put'\nline = 5")).expect(66, &["1 finding", "1 suppressed"]);
    check(&format!("{race}[[suppress]]\nfunction = 'put'\nline = 2")).expect(0, &["0 findings", "2 suppressed"]);
    assert_eq!(kinds(&folder.report()["suppressed"]), ["out-of-bounds", "data-race"]);
    let refused = check("[[suppress]]\nkernal = 'race'");
    refused.expect(1, &["known.toml", "line 2", "`kernal`", "`kernel`"]);
    assert_eq!(refused.stdout, "");
}

#[test]
fn sarif_and_junit_hold_the_findings_with_the_source_as_text() {
    let folder = Folder::with(SOURCE);
    folder.launch("check --sarif report.json --junit report.xml", SMALL).expect(66, &[]);
    let results = folder.report()["runs"][0]["results"].take();
    assert_eq!([&results[0]["ruleId"], &results[1]["ruleId"]], ["out-of-bounds", "data-race"]);
    let region = |location: &Value| location[0]["physicalLocation"]["region"].clone();
    assert_eq!(region(&results[0]["locations"])["snippet"]["text"], SOURCE.lines().nth(1).unwrap());
    assert_eq!(region(&results[1]["relatedLocations"])["startLine"], 10);
    let xml = fs::read_to_string(folder.path("report.xml")).unwrap();
    assert!(xml.contains(r#"tests="8" skipped="0" failures="2""#) && xml.contains("&lt;b&gt;&amp;amp;"), "{xml}");
}

#[test]
fn child_processes_are_summed_even_if_the_program_crashes() {
    let folder = Folder::with(SOURCE);
    let script = r#""$0" k.cl 32 32 overrun & "$0" k.cl 64 32 overrun; wait; kill -SEGV $$"#;
    let mut command = Command::new(softwarp());
    folder.run(command.args(["check", "--json", "report.json", "--", "sh", "-c", script, RUNNER])).expect(66, &[]);
    assert_eq!(folder.report()["findings"][0]["count"], 26 + 58);
}
