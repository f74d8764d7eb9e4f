//! The report as SARIF 2.1.0, for code hosts and editors.

use super::report::Report;
use serde_json::{Value, json};
use softwarp_abi::symbols::PROGRAM_SOURCE;
use softwarp_checker::{Finding, Frame, Side};
use std::collections::BTreeSet;
use std::path::Path;

/// What a path cannot hold as it is, when it stands in a URI.
const ESCAPED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn document(report: &Report) -> Value {
    let findings = report.findings.iter().map(|finding| result(finding, false));
    let warnings = (report.warnings.iter()).map(|warning| {
        json!({"ruleId": warning.kind, "level": "warning", "message": message(&warning.message), "occurrenceCount": warning.count})
    });
    let results: Vec<_> =
        findings.chain(report.suppressed.iter().map(|each| result(each, true))).chain(warnings).collect();
    let rules: BTreeSet<_> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rules: Vec<_> = rules.into_iter().map(|id| json!({"id": id})).collect();
    let driver = json!({"name": "Softwarp", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]})
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}

fn result(finding: &Finding, is_suppressed: bool) -> Value {
    let text = [&finding.message].into_iter().chain(&finding.notes).map(String::as_str).collect::<Vec<_>>().join("; ");
    let stack = |side: &Side| json!({"frames": side.calls.iter().map(|call| json!({"location": location(call)})).collect::<Vec<_>>()});
    json!({
        "ruleId": finding.kind,
        "level": "error",
        "message": message(&text),
        "occurrenceCount": finding.count,
        "locations": [labelled(&finding.side)],
        "relatedLocations": finding.other.iter().map(labelled).collect::<Vec<_>>(),
        "stacks": [stack(&finding.side)],
        "suppressions": Vec::from_iter(is_suppressed.then(|| json!({"kind": "external"}))),
    })
}

fn labelled(side: &Side) -> Value {
    let mut location = location(&side.place);
    location["message"] = message(&side.label);
    if let Some(text) = &side.text {
        location["physicalLocation"]["region"]["snippet"] = json!({"text": text});
    }
    location
}

fn location(frame: &Frame) -> Value {
    let mut location = json!({"logicalLocations": [{"name": frame.function, "kind": "function"}]});
    if let Some((file, line)) = frame.file.as_deref().zip(frame.line) {
        let region = json!({"startLine": line, "startColumn": frame.column.unwrap_or(1)});
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri(file)}, "region": region});
    }
    location
}

/// Relative to the current folder where it can be, which is how code hosts find a file of the repository.
fn uri(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = Path::new(if file == PROGRAM_SOURCE { "program-source.cl" } else { file });
    let path = path.strip_prefix(here).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encoding::utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
}
