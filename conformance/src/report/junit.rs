//! JUnit XML. A known failure is still a failure here; its message has the baseline's reason.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::by_suite;
use crate::baseline::Baseline;
use crate::case::Status;
use crate::journal::{Record, Records};
use crate::process::read_end;

const QUOTED_LOG_BYTES: u64 = 4096;

pub fn document(records: &Records, baseline: &Baseline) -> Result<String> {
    let mut report = Report::new("OpenCL");
    report.set_time(total_time(records.values()));
    for (name, records) in by_suite(records) {
        let mut suite = TestSuite::new(name);
        suite.set_time(total_time(records.iter().copied()));
        suite.add_test_cases(records.iter().map(|record| test_case(record, baseline)));
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

fn total_time<'a>(records: impl IntoIterator<Item = &'a Record>) -> Duration {
    let seconds = records.into_iter().map(|record| record.seconds).sum();
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

fn test_case(record: &Record, baseline: &Baseline) -> TestCase {
    let status = match record.status {
        Status::Pass => TestCaseStatus::success(),
        Status::Skip => skip(record),
        Status::Fail | Status::Crash | Status::Timeout => failure(record, baseline),
    };
    let (suite, test) = record.suite_and_test();
    let mut case = TestCase::new(test, status);
    case.set_classname(suite).set_time(total_time([record]));
    case
}

fn skip(record: &Record) -> TestCaseStatus {
    let mut status = TestCaseStatus::skipped();
    status.set_message(plain(&record.detail));
    status
}

fn failure(record: &Record, baseline: &Baseline) -> TestCaseStatus {
    let message = match baseline.reason(record) {
        Some(reason) => format!("known: {reason}"),
        None => record.detail.clone(),
    };
    let log = record.log.as_ref().and_then(|path| read_end(path, QUOTED_LOG_BYTES).ok()).unwrap_or_default();
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_type(record.status.to_string()).set_message(plain(&message));
    status.set_description(plain(&format!("$ {}\n{log}", record.command)));
    status
}

/// `quick_junit` would drop tabs, and keep the other two, which XML has no way to write.
fn plain(text: &str) -> String {
    text.replace(['\t', '\u{fffe}', '\u{ffff}'], " ")
}
