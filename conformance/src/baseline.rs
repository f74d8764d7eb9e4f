//! Failures that are known, each with its reason.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::journal::{Record, Records};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    failure: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    tests: Vec<String>,
    reason: String,
}

#[derive(Default)]
pub struct Baseline {
    reasons: HashMap<String, String>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let context = || format!("cannot read the baseline {}", path.display());
        let bytes = std::fs::read(path).with_context(context)?;
        let document: Document = toml::from_str(&encoding_rs::UTF_8.decode(&bytes).0).with_context(context)?;
        let mut reasons = HashMap::new();
        for Entry { tests, reason } in document.failure {
            let reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
            ensure!(!reason.is_empty(), "{} gives no reason for {}", path.display(), tests.join(", "));
            reasons.extend(tests.into_iter().map(|test| (test, reason.clone())));
        }
        Ok(Self { reasons })
    }

    pub fn reason(&self, record: &Record) -> Option<&str> {
        self.reasons.get(&record.name).map(String::as_str)
    }

    pub fn is_new_failure(&self, record: &Record) -> bool {
        record.status.is_failure() && self.reason(record).is_none()
    }

    /// Entries for the new failures. Their reasons are empty, so they cannot be adopted unexamined.
    pub fn draft(&self, records: &Records) -> Result<String> {
        let new = records.values().filter(|record| self.is_new_failure(record));
        let failure = new.map(|record| Entry { tests: vec![record.name.clone()], reason: String::new() }).collect();
        Ok(toml::to_string(&Document { failure })?)
    }
}
