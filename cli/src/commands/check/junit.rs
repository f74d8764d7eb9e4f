//! The report as JUnit XML: a failed test for each finding, and a passed one for each kind that has none.

use super::report::Report;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use softwarp_abi::tool::{Checks, Fault};
use softwarp_checker::{Finding, demangled, printable};

const NAME: &str = "softwarp check";

pub fn document(report: &Report, checks: Checks) -> anyhow::Result<String> {
    let failure = || TestCaseStatus::non_success(NonSuccessKind::Failure);
    let is_clean = |kind: &Fault| report.findings.iter().all(|finding| finding.kind != *kind);
    let mut suite = TestSuite::new(NAME);
    suite.add_test_cases(report.findings.iter().map(|finding| case_of(finding, failure())));
    suite.add_test_cases(report.suppressed.iter().map(|finding| case_of(finding, TestCaseStatus::skipped())));
    suite.add_test_cases(
        checks.iter().filter(is_clean).map(|kind| case(kind, "all kernels", TestCaseStatus::success())),
    );
    Ok(quick_junit::Report::new(NAME).add_test_suite(suite).to_string()?)
}

fn case_of(finding: &Finding, mut status: TestCaseStatus) -> TestCase {
    status.set_message(printable(&finding.message)).set_description(finding.to_string());
    let mut name = printable(&demangled(&finding.side.kernel));
    if let Some(line) = finding.side.place.line {
        name += &format!(", line {line}");
    }
    case(finding.kind, &name, status)
}

fn case(kind: Fault, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(name, status);
    case.set_classname(kind.to_string());
    case
}
