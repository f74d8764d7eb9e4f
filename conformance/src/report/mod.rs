//! What a run leaves for people and for CI.

mod junit;
mod summary;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::baseline::Baseline;
use crate::case::Status;
use crate::journal::{Record, Records};
pub use summary::summary;

pub fn write_all(records: &Records, baseline: &Baseline, folder: &Path) -> Result<()> {
    let files = [
        ("summary.md", summary(records, baseline)),
        ("junit.xml", junit::document(records, baseline)?),
        ("new-failures.toml", baseline.draft(records)?),
    ];
    fs::create_dir_all(folder)
        .and_then(|()| files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)))
        .with_context(|| format!("cannot write the reports in {}", folder.display()))
}

fn by_suite(records: &Records) -> BTreeMap<&str, Vec<&Record>> {
    let mut suites = BTreeMap::<_, Vec<_>>::new();
    for record in records.values() {
        suites.entry(record.suite_and_test().0).or_default().push(record);
    }
    suites
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
    seconds: f64,
}

impl Tally {
    fn of<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut tally = Self::default();
        for record in records {
            match record.status {
                Status::Pass => tally.passed += 1,
                Status::Skip => tally.skipped += 1,
                Status::Fail | Status::Crash | Status::Timeout => tally.failed += 1,
            }
            tally.seconds += record.seconds;
        }
        tally
    }
}
