//! JUnit XML. A known failure is still a failure here; its message has the baseline's reason.

use std::io;

use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Tally, by_suite};
use crate::baseline::Baseline;
use crate::case::Status;
use crate::journal::{Record, Records};
use crate::process::read_end;

const QUOTED_LOG_BYTES: u64 = 4096;

type Xml = Writer<Vec<u8>>;

pub fn document(records: &Records, baseline: &Baseline) -> Result<String> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    group(&mut xml, "testsuites", "OpenCL", Tally::of(records.values()), |xml| {
        by_suite(records).into_iter().try_for_each(|(name, records)| {
            group(xml, "testsuite", name, Tally::of(records.iter().copied()), |xml| {
                records.iter().try_for_each(|record| test_case(xml, record, baseline))
            })
        })
    })?;
    Ok(String::from_utf8(xml.into_inner())?)
}

fn group(
    xml: &mut Xml,
    tag: &str,
    name: &str,
    tally: Tally,
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let attributes = [
        ("name", name),
        ("tests", &(tally.passed + tally.failed + tally.skipped).to_string()),
        ("failures", &tally.failed.to_string()),
        ("skipped", &tally.skipped.to_string()),
        ("time", &format!("{:.3}", tally.seconds)),
    ];
    xml.create_element(tag).with_attributes(attributes).write_inner_content(content).map(drop)
}

fn test_case(xml: &mut Xml, record: &Record, baseline: &Baseline) -> io::Result<()> {
    let (suite, test) = record.suite_and_test();
    let time = format!("{:.3}", record.seconds);
    let element =
        xml.create_element("testcase").with_attributes([("classname", suite), ("name", test), ("time", &time)]);
    match record.status {
        Status::Pass => element.write_empty(),
        Status::Skip => element.write_inner_content(|xml| {
            xml.create_element("skipped").with_attribute(("message", &*legal(&record.detail))).write_empty().map(drop)
        }),
        _ => element.write_inner_content(|xml| failure(xml, record, baseline)),
    }
    .map(drop)
}

fn failure(xml: &mut Xml, record: &Record, baseline: &Baseline) -> io::Result<()> {
    let message = baseline.reason(record).map_or_else(|| record.detail.clone(), |reason| format!("known: {reason}"));
    let log = record.log.as_ref().and_then(|path| read_end(path, QUOTED_LOG_BYTES).ok()).unwrap_or_default();
    xml.create_element("failure")
        .with_attributes([("type", &*record.status.to_string()), ("message", &legal(&message))])
        .write_text_content(BytesText::new(&legal(&format!("$ {}\n{log}", record.command))))
        .map(drop)
}

/// XML has no way to write these characters, not even escaped.
fn legal(text: &str) -> String {
    text.replace(
        |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}
