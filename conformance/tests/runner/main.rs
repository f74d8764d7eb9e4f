//! `softwarp-conformance` on mock suites.

mod mock;

use std::process::Stdio;
use std::time::Duration;

use mock::Mock;
use rustix::process::{Pid, Signal, kill_process};

const BASIC: &str = "--cts cts --suite basic";

fn eventually(condition: impl Fn() -> bool) {
    let met = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        condition()
    });
    assert!(met);
}

fn assert_sleeper_ends(mock: &Mock) {
    let status = format!("/proc/{}/stat", mock.read("sleeper").trim());
    eventually(|| !std::fs::read_to_string(&status).is_ok_and(|line| line.contains("(sleep) S")));
}

#[test]
fn only_a_clean_pass_counts_as_one() {
    let mock = Mock::basic("passes skips fails crashes exits_badly says_nothing");
    let run = mock.run(BASIC);
    assert_eq!(mock.statuses(), "passes=pass skips=skip fails=fail crashes=crash exits_badly=fail says_nothing=fail");
    assert_eq!((run.code, run.totals()), (1, vec![1, 4, 1]));
    assert!(run.out.contains("conformance-results/logs/cts/basic/fails.log"));
    assert_eq!(mock.read("conformance-results/summary.md"), run.out);
}

#[test]
fn a_pass_that_only_announces_a_skip_is_a_skip() {
    let mock = Mock::basic("gives_up omits_a_part");
    mock.run(BASIC);
    assert_eq!(mock.statuses(), "gives_up=skip omits_a_part=pass");
}

#[test]
fn a_timeout_fails_and_ends_the_tests_children() {
    let mock = Mock::basic("hangs");
    assert_eq!(mock.run(&format!("{BASIC} --timeout 2")).code, 1);
    assert_eq!(mock.statuses(), "hangs=timeout");
    assert_sleeper_ends(&mock);
}

#[test]
fn jobs_run_at_once() {
    assert_eq!(Mock::basic("meets_a meets_b").run(&format!("{BASIC} --jobs 2 --timeout 60")).totals(), [2, 0, 0]);
}

#[test]
fn an_interrupted_run_resumes_where_it_was() {
    let mock = Mock::basic("first hangs last");
    let mut runner = mock.command(BASIC).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| mock.read("sleeper").ends_with('\n'));
    assert!(mock.run(BASIC).errors.contains("another run is using"));
    kill_process(Pid::from_child(&runner), Signal::TERM).unwrap();
    assert_eq!(runner.wait().unwrap().code(), Some(130));
    assert_sleeper_ends(&mock);
    assert_eq!(mock.take_calls(), ["first", "hangs"]);

    mock.write("mended", "");
    let journal = "conformance-results/journal.jsonl";
    mock.write(journal, mock.read(journal) + r#"{"name":"cts/basic/hangs","sta"#);
    assert_eq!(mock.run(&format!("{BASIC} --resume")).totals(), [3, 0, 0]);
    assert_eq!(mock.take_calls(), ["hangs", "last"]);
    assert_eq!(mock.run("report conformance-results").totals(), [3, 0, 0]);
}

#[test]
fn results_are_kept_only_on_request_and_for_the_same_command() {
    let mock = Mock::basic("passes fails");
    let calls = |more: &str| {
        assert_eq!(mock.run(&format!("{BASIC} {more}")).totals(), [1, 1, 0]);
        mock.take_calls().join(", ")
    };
    assert_eq!(calls(""), "passes, fails");
    assert_eq!(calls("--resume"), "");
    assert_eq!(calls("--retry"), "fails");
    assert_eq!(calls(""), "passes, fails");
    assert_eq!(calls("--resume -- CL_R"), "CL_R passes, CL_R fails");
}

#[test]
fn the_options_of_c11_atomics_follow_the_tests_name() {
    let mock = Mock::new().with_harness("c11_atomics/test_c11_atomics", "passes");
    mock.run("--cts cts --suite c11_atomics -- -maxDeviceThreads 64");
    assert_eq!(mock.take_calls(), ["passes -maxDeviceThreads 64"]);
}

#[test]
fn shards_partition_the_filtered_tests_and_merge() {
    let mock = Mock::basic("a1 a2 a3 a4_fails a5 b1");
    let selection = format!("{BASIC} --filter /a\\d --exclude 5$");
    assert_eq!(mock.run(&format!("{selection} --shard 2/3 --list")).out, "cts/basic/a2\n");
    let codes = [1, 2, 3].map(|k| mock.run(&format!("{selection} --shard {k}/3 --results r{k}")).code);
    assert_eq!(codes, [1, 0, 0]);
    assert_eq!(mock.take_calls(), ["a1", "a4_fails", "a2", "a3"]);
    let merged = mock.run("report r1 r2 r3 r1 --results all");
    assert_eq!((merged.code, merged.totals()), (1, vec![3, 1, 0]));
    assert!(mock.read("all/junit.xml").contains(r#"tests="4" skipped="0" failures="1""#));
}

#[test]
fn the_baseline_excuses_only_what_it_lists() {
    let mock = Mock::basic("passes fails crashes");
    let entry = "\u{feff}[[failure]]\r\ntests = ['cts/basic/fails', 'cts/basic/passes']\r\nreason = 'See §5.3.'\r\n";
    mock.write("known.toml", entry);
    assert_eq!(mock.run(&format!("{BASIC} --baseline known.toml")).code, 1);
    let draft = mock.run(&format!("{BASIC} --baseline conformance-results/new-failures.toml"));
    assert!(draft.code == 2 && draft.errors.contains("no reason for cts/basic/crashes"), "{}", draft.errors);

    let run = mock.run(&format!("{BASIC} --baseline known.toml --exclude crashes"));
    assert_eq!((run.code, run.totals()), (0, vec![1, 1, 0]));
    assert!(run.out.contains("cts/basic/fails (fail): See §5.3."));
    assert!(run.out.contains("In the baseline, but passing: 1\n\n- cts/basic/passes"));
}

#[test]
fn junit_is_well_formed_whatever_a_test_prints() {
    let mock = Mock::basic("passes skips fails");
    mock.run(BASIC);
    let xml = mock.read("conformance-results/junit.xml");
    quick_xml::de::from_str::<serde::de::IgnoredAny>(&xml).unwrap();
    assert!(xml.contains(r#"<testsuite name="cts/basic" tests="3" skipped="1" errors="0" failures="1""#));
    assert!(xml.contains("ERROR: 1 &lt; 2 &amp; ") && !xml.contains('\x1b') && xml.contains("<skipped"));
}

#[test]
fn long_suites_are_reduced_unless_asked_in_full() {
    let mock = Mock::new()
        .with_harness("half/test_half", "vload")
        .with_harness("thread_dimensions/test_thread_dimensions", "full_1d quick_1d")
        .with_harness("conversions/test_conversions", "conversions");
    let selection = "--cts cts/test_conformance --suite half,thread_dimensions";
    mock.run(selection);
    assert_eq!(mock.take_calls(), ["quick_1d", "-w vload"]);
    mock.run(&format!("{selection} --full"));
    assert_eq!(mock.take_calls(), ["full_1d", "quick_1d", "vload"]);
    assert_eq!(mock.run("--cts cts --suite conversions --list").out.lines().count(), 121);
    mock.run("--cts cts --filter conversions/float_int");
    assert_eq!(mock.take_calls(), ["-w float_int float_rte_int float_rtp_int float_rtn_int float_rtz_int"]);
}

#[test]
fn a_suite_that_cannot_run_is_not_lost() {
    let mock = Mock::basic("passes");
    mock.script("cts/test_api", "echo 'libOpenCL.so.1: cannot open' >&2; exit 127");
    let run = mock.run("--cts cts --suite basic,api,gl");
    assert_eq!(run.totals(), [1, 1, 1]);
    assert!(run.out.contains("gl/test_gl is not built") && run.out.contains("libOpenCL.so.1"));
}

#[test]
fn the_vendors_folder_reaches_tests_as_an_absolute_path() {
    let mock = Mock::basic("passes");
    mock.write("vendors/mock.icd", "");
    mock.run(&format!("{BASIC} --vendors vendors"));
    assert_eq!(
        mock.take_calls(),
        [format!("passes vendors={}", mock.path("vendors").canonicalize().unwrap().display())]
    );
}

#[test]
fn spir_skips_are_told_from_passes() {
    let mock = Mock::new().with_spir();
    let run = mock.run("--cts cts --suite spir");
    assert_eq!(mock.statuses(), "api=pass api_double=skip basic=pass conversions=skip half=fail");
    assert!(run.out.contains("1 of its 2 modules were skipped") && run.out.contains("conversions.zip is missing"));
}

#[test]
fn piglit_results_and_subtests_are_read() {
    let mock = Mock::new().with_piglit(&[
        ("a", "say pass"),
        ("b", "say skip"),
        ("c", "say fail; exit 1"),
        ("d", r#"echo 'PIGLIT: {"subtest": {"one" : "fail"}}'; say pass"#),
        ("e", "say warn"),
        ("f", "true"),
    ]);
    assert_eq!(mock.run("--piglit piglit").code, 1);
    assert_eq!(mock.statuses(), "with-arguments=pass a=pass b=skip c=fail d=fail e=fail f=fail");
}

#[test]
fn unusable_input_is_named() {
    let mock = Mock::basic("passes");
    mock.write("typo.toml", "[[failure]]\ntest = []\n");
    for (arguments, cause) in [
        ("", "--cts"),
        ("--cts nowhere", "cannot open the CTS folder nowhere"),
        ("--cts .", "has no program of the CTS"),
        ("--piglit cts", "cl.xml.gz"),
        ("--cts cts --suite basics", "basic"),
        ("--cts cts --shard 3/2", "K from 1 to N"),
        ("--cts cts --filter (", "--filter"),
        ("--cts cts --filter nothing", "no test is selected"),
        ("--cts cts --vendors nowhere", "nowhere"),
        ("--cts cts --baseline typo.toml", "line 2"),
        ("report cts", "no results in cts"),
    ] {
        let run = mock.run(arguments);
        assert!(run.code == 2 && run.errors.contains(cause), "{arguments}: {}", run.errors);
    }
}
