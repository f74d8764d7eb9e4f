//! Reads results of the CTS. Its closing line and its exit status count a skip as a pass, so neither is enough.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::case::{Output, Status, Verdict};

/// A test that announces a skip and prints no more lines than this has done nothing else.
const SKIP_NOTE_LINES: usize = 3;

#[derive(Deserialize)]
struct ResultsFile {
    results: BTreeMap<String, String>,
}

pub fn of_harness(output: &Output) -> Verdict {
    let file = output.results_file.as_deref().and_then(|json| serde_json::from_str::<ResultsFile>(json).ok());
    let Some(ResultsFile { results }) = file.filter(|file| !file.results.is_empty()) else {
        return Status::Fail.because(format!("it reported no result. {}", output.first_complaint()).trim_end());
    };
    let all_are = |words: &[&str]| results.values().all(|result| words.contains(&result.as_str()));
    if !all_are(&["pass", "skip"]) || output.text.lines().any(|line| line.starts_with("FAILED ")) {
        Status::Fail.because(output.first_complaint())
    } else if all_are(&["skip"]) || results.keys().all(|name| only_says_it_skips(name, &output.text)) {
        Status::Skip.because("")
    } else {
        Status::Pass.because("")
    }
}

/// Some tests find a feature absent, say so, and report a pass.
fn only_says_it_skips(name: &str, text: &str) -> bool {
    let (start, end) = (format!("{name}..."), format!("{name} passed"));
    let after_start = text.lines().skip_while(|line| *line != start).skip(1);
    let own: Vec<&str> = after_start.take_while(|line| *line != end).collect();
    let says = |phrase| own.iter().any(|line| line.contains(phrase));
    let is_only_a_note = own.len() <= SKIP_NOTE_LINES;
    says("Skipping mipmapped image") || (says("Skipping test") && is_only_a_note)
}

pub fn of_spir(output: &Output) -> Verdict {
    let text = &output.text;
    if text.contains("cl_khr_spir is not supported") || text.contains("version 1.2 is not supported") {
        return Status::Skip.because("the device does not take SPIR 1.2");
    }
    if !text.contains("PASSED 1 of 1 test suites") {
        return Status::Fail.because(output.first_complaint());
    }
    let skipped = text.matches("Skipped. (").count();
    let totals = text.lines().filter_map(|line| line.strip_prefix("PASSED ")?.strip_suffix(" tests."));
    let total: usize = totals.filter_map(|counts| counts.split(' ').next()?.parse::<usize>().ok()).sum();
    match skipped {
        0 => Status::Pass.because(""),
        _ if skipped >= total => Status::Skip.because(""),
        _ => Status::Pass.because(format!("{skipped} of its {total} modules were skipped")),
    }
}
