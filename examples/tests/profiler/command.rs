//! The terminal's report, the thresholds, and the program's processes.

use crate::{Folder, RUNNER, STEPS, counts, softwarp};
use std::process::Command;

const BOTH: &str = "64x64 32x32 direct tiled";

#[test]
fn the_worst_lines_are_named_with_their_causes() {
    let source = format!("\u{feff}{}", STEPS.replace('\n', "\r\n").replace("(n > 1) {", "(n > 1) { // é\x1b[2J"));
    Folder::with(&source).launch("profile", BOTH).expect(
        0,
        &[
            "<source>:5: while (n > 1) { // é [2J\n      The lanes of a warp go different ways at",
            "Stores to `out` touch 32 sectors a request, where 4 would do: neighbouring lanes are 256 bytes apart.",
            "Loads from `tile` meet 31 bank conflicts a request: neighbouring lanes are 128 bytes apart.",
        ],
    );
}

#[test]
fn a_threshold_catches_a_lost_coalescing() {
    let folder = Folder::with(STEPS);
    let check = |conditions| folder.launch(&format!("profile --fail-if {conditions}"), BOTH);
    check("tiled:sectors_per_request>4,coalescing<0.2").expect(0, &[]);
    check("sectors_per_request>4")
        .expect(66, &["failed: `sectors_per_request>4`: kernel direct has sectors_per_request 18"]);
    check("tiled:sectors_per_request>=4").expect(66, &["kernel tiled has"]);
    check("renamed:barriers>0").expect(66, &["applies to no kernel"]);
    for (mistake, reason) in
        [("sector>4", "no counter `sector`"), ("sectors", "expected a form"), ("sectors>nan", "not a number")]
    {
        let outcome = check(mistake);
        outcome.expect(1, &[reason]);
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn files_that_cannot_be_used_stop_the_run_before_it_starts() {
    let folder = Folder::with(STEPS);
    for (options, reason) in [("--html no/page.html", "cannot write"), ("--compare k.cl", "is not a report")] {
        let outcome = folder.launch(&format!("profile {options}"), BOTH);
        outcome.expect(1, &[reason]);
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn processes_are_summed_even_if_the_program_is_ended() {
    let folder = Folder::with(STEPS);
    let script = r#""$0" k.cl 64x64 32x2 direct direct & "$0" k.cl 32x32 32x1 direct; wait; kill $PPID; exec sleep 60"#;
    let mut command = Command::new(softwarp());
    command.args(["profile", "--", "sh", "-c", script, RUNNER]).env("SOFTWARP_JSON", "report.json");
    folder.run(&mut command).expect(143, &["kernel direct: 3 launches"]);
    assert_eq!(counts(&folder.report()["kernels"][0], ["global_load_requests"]), [2 * 128 + 32]);
}

#[test]
fn counts_that_were_kept_are_reported_later_with_the_chosen_warps() {
    let folder = Folder::with(STEPS);
    folder.launch("run --profile counts --warps 70,3,9999", BOTH).expect(0, &[]);
    let report =
        || folder.run(Command::new(softwarp()).args("profile --profile counts --json report.json true".split(' ')));
    report().expect(0, &["kernel direct", "kernel tiled"]);
    let warps = folder.report()["kernels"][0]["warps"].take();
    let places = warps.as_array().unwrap().iter().map(|warp| format!("{} {}", warp["group"], warp["index_in_group"]));
    assert_eq!(Vec::from_iter(places), ["[0,0,0] 3", "[0,1,0] 6"]);
    std::fs::write(folder.path("counts/cut.counts"), "Softwarp").unwrap();
    report().expect(1, &["cut.counts: it is damaged"]);
}
