//! The options that only this command's reports read. The library knows nothing of them.

use softwarp_engine::settings::{optional, path};
use std::path::PathBuf;

softwarp_engine::settings_table! {
    /// Where reports go, and what they are compared with.
    ReportOptions, REPORT_OPTIONS:
    /// `softwarp check` writes its report to this file as SARIF 2.1.0.
    sarif: Option<PathBuf> = "", "FILE", optional(path);
    /// `softwarp check` writes its report to this file as JUnit XML.
    junit: Option<PathBuf> = "", "FILE", optional(path);
    /// `softwarp profile` and `softwarp check` write their report to this file as JSON.
    json: Option<PathBuf> = "", "FILE", optional(path);
    /// `softwarp profile` writes its report to this file as a web page.
    html: Option<PathBuf> = "", "FILE", optional(path);
    /// `softwarp profile` shows this JSON report of an earlier run beside its own.
    compare: Option<PathBuf> = "", "FILE", optional(path);
    /// `softwarp profile` exits with 66 if a kernel meets one of these conditions, such as `sectors_per_request>4`.
    fail_if: Option<String> = "", "CONDITION,...", optional(|text| Ok(text.to_string_lossy().into_owned()));
}
