//! The report as SARIF 2.1.0, for code hosts and editors. The types are those of the standard that are used.

use super::report::Report;
use serde::Serialize;
use softwarp_abi::symbols::PROGRAM_SOURCE;
use softwarp_checker::{Finding, Frame, Side, Warning};
use std::collections::BTreeSet;
use std::path::Path;

/// What a path cannot hold as it is, when it stands in a URI.
const ESCAPED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Serialize)]
pub struct Log {
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
struct Run {
    tool: Tool,
    results: Vec<SarifResult>,
}

#[derive(Serialize)]
struct Tool {
    driver: Driver,
}

#[derive(Serialize)]
struct Driver {
    name: &'static str,
    version: &'static str,
    rules: BTreeSet<Rule>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Rule {
    id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult {
    rule_id: String,
    level: &'static str,
    message: Text,
    occurrence_count: u64,
    /// A warning has no place.
    #[serde(flatten)]
    places: Option<Places>,
    /// The standard wants this list in every result or in none.
    suppressions: Vec<Suppression>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Places {
    locations: [Location; 1],
    related_locations: Vec<Location>,
    stacks: [Stack; 1],
}

#[derive(Serialize)]
struct Suppression {
    kind: &'static str,
}

#[derive(Serialize)]
struct Stack {
    frames: Vec<StackFrame>,
}

#[derive(Serialize)]
struct StackFrame {
    location: Location,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    logical_locations: [LogicalLocation; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    physical_location: Option<PhysicalLocation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Text>,
}

#[derive(Serialize)]
struct LogicalLocation {
    name: String,
    kind: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Serialize)]
struct ArtifactLocation {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: u32,
    start_column: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<Text>,
}

#[derive(Serialize)]
struct Text {
    text: String,
}

pub fn document(report: &Report) -> Log {
    let mut results = Vec::new();
    results.extend(report.findings.iter().map(|finding| of_finding(finding, Vec::new())));
    results.extend(report.suppressed.iter().map(|finding| of_finding(finding, vec![Suppression { kind: "external" }])));
    results.extend(report.warnings.iter().map(of_warning));
    let rules = results.iter().map(|result| Rule { id: result.rule_id.clone() }).collect();
    let driver = Driver { name: "Softwarp", version: env!("CARGO_PKG_VERSION"), rules };
    Log { version: "2.1.0", runs: [Run { tool: Tool { driver }, results }] }
}

fn of_finding(finding: &Finding, suppressions: Vec<Suppression>) -> SarifResult {
    let sentences = [std::slice::from_ref(&finding.message), &finding.notes].concat();
    let frames = finding.side.calls.iter().map(|call| StackFrame { location: location(call, None) }).collect();
    let places = Places {
        locations: [labelled(&finding.side)],
        related_locations: finding.other.iter().map(labelled).collect(),
        stacks: [Stack { frames }],
    };
    SarifResult {
        rule_id: finding.kind.to_string(),
        level: "error",
        message: message(&sentences.join("; ")),
        occurrence_count: finding.count,
        places: Some(places),
        suppressions,
    }
}

fn of_warning(warning: &Warning) -> SarifResult {
    SarifResult {
        rule_id: warning.kind.clone(),
        level: "warning",
        message: message(&warning.message),
        occurrence_count: warning.count,
        places: None,
        suppressions: Vec::new(),
    }
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Text {
    Text { text: text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") }
}

fn labelled(side: &Side) -> Location {
    let snippet = side.text.clone().map(|text| Text { text });
    Location { message: Some(message(&side.label)), ..location(&side.place, snippet) }
}

fn location(frame: &Frame, snippet: Option<Text>) -> Location {
    let physical_location = frame.file.as_deref().zip(frame.line).map(|(file, line)| PhysicalLocation {
        artifact_location: ArtifactLocation { uri: uri(file) },
        region: Region { start_line: line, start_column: frame.column.unwrap_or(1), snippet },
    });
    let function = LogicalLocation { name: frame.function.clone(), kind: "function" };
    Location { logical_locations: [function], physical_location, message: None }
}

/// Relative to the current folder where it can be, which is how code hosts find a file of the repository.
fn uri(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = Path::new(if file == PROGRAM_SOURCE { "program-source.cl" } else { file });
    let path = path.strip_prefix(here).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encoding::utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
}
