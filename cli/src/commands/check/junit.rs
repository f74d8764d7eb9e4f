//! The report as JUnit XML: a failed test for each finding, and a passed one for each kind that has none.

use super::report::Report;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use softwarp_abi::tool::Checks;
use softwarp_checker::{Finding, demangled, printable};
use std::io;

type Xml = Writer<Vec<u8>>;

pub fn document(report: &Report, checks: Checks) -> anyhow::Result<String> {
    let clean: Vec<_> =
        checks.iter().filter(|&kind| report.findings.iter().all(|finding| finding.kind != kind)).collect();
    let (failures, skipped) = (report.findings.len(), report.suppressed.len());
    let counts = [failures + skipped + clean.len(), failures, skipped].map(|count| count.to_string());
    let attributes =
        [("name", "softwarp check"), ("tests", &counts[0]), ("failures", &counts[1]), ("skipped", &counts[2])];
    let cases = |xml: &mut Xml| {
        report.findings.iter().try_for_each(|finding| case(xml, finding, "failure"))?;
        report.suppressed.iter().try_for_each(|finding| case(xml, finding, "skipped"))?;
        clean.iter().try_for_each(|kind| {
            let attributes = [("classname", &*kind.to_string()), ("name", "all kernels")];
            xml.create_element("testcase").with_attributes(attributes).write_empty().map(drop)
        })
    };
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").write_inner_content(|xml| {
        xml.create_element("testsuite").with_attributes(attributes).write_inner_content(cases).map(drop)
    })?;
    Ok(String::from_utf8(xml.into_inner())? + "\n")
}

fn case(xml: &mut Xml, finding: &Finding, outcome: &str) -> io::Result<()> {
    let line = finding.side.place.line.map(|line| format!(", line {line}")).unwrap_or_default();
    let name = printable(&format!("{}{line}", demangled(&finding.side.kernel)));
    let test =
        xml.create_element("testcase").with_attributes([("classname", &*finding.kind.to_string()), ("name", &name)]);
    let content = |xml: &mut Xml| {
        let element = xml.create_element(outcome).with_attribute(("message", &*printable(&finding.message)));
        element.write_text_content(BytesText::new(&finding.to_string())).map(drop)
    };
    test.write_inner_content(content).map(drop)
}
