//! The readable summary: Markdown that also lines up in a terminal.

use super::{Tally, by_suite};
use crate::baseline::Baseline;
use crate::case::Status;
use crate::journal::{Record, Records};

pub fn summary(records: &Records, baseline: &Baseline) -> String {
    let with_log = |record: &Record| match &record.log {
        Some(log) => format!("{record}\n  {}", log.display()),
        None => record.to_string(),
    };
    let known = |record: &Record| {
        let reason = baseline.reason(record).filter(|_| record.status.is_failure())?;
        Some(format!("{} ({}): {reason}", record.name, record.status))
    };
    let mended = |record: &Record| record.status == Status::Pass && baseline.reason(record).is_some();
    let noted = |record: &Record| !record.status.is_failure() && !record.detail.is_empty();
    [
        section("Not run in full", records, |record| noted(record).then(|| record.to_string())),
        section("Known failures", records, known),
        section("In the baseline, but passing", records, |record| mended(record).then(|| record.name.clone())),
        section("New failures", records, |record| baseline.is_new_failure(record).then(|| with_log(record))),
        table(records),
    ]
    .concat()
}

fn section(title: &str, records: &Records, describe: impl Fn(&Record) -> Option<String>) -> String {
    let items: Vec<String> = records.values().filter_map(describe).map(|item| format!("- {item}\n")).collect();
    if items.is_empty() { String::new() } else { format!("{title}: {}\n\n{}\n", items.len(), items.concat()) }
}

fn table(records: &Records) -> String {
    let suites = by_suite(records);
    let width = suites.keys().map(|name| name.len()).fold("suite".len(), usize::max);
    let row = |name: &str, Tally { passed, failed, skipped, seconds }| {
        format!("| {name:width$} | {passed:6} | {failed:6} | {skipped:7} | {seconds:7.0} |\n")
    };
    let mut text = format!("| {:width$} | passed | failed | skipped | seconds |\n", "suite");
    text += &format!("| {:-<width$} | -----: | -----: | ------: | ------: |\n", "");
    text.extend(suites.into_iter().map(|(name, records)| row(name, Tally::of(records))));
    text + &row("total", Tally::of(records.values()))
}
