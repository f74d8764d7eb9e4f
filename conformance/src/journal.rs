//! The results folder: a journal with one line of JSON for each finished test, and the tests' logs.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::case::Status;

const FILE_NAME: &str = "journal.jsonl";

/// By test name.
pub type Records = BTreeMap<String, Record>;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    pub status: Status,
    pub detail: String,
    pub seconds: f64,
    pub finished: SystemTime,
    pub command: String,
    /// Not stored, since results move out of the container that made them.
    #[serde(skip)]
    pub log: Option<PathBuf>,
}

impl Record {
    /// The first two parts of the name, and the rest.
    pub fn suite_and_test(&self) -> (&str, &str) {
        let second_slash = self.name.match_indices('/').nth(1);
        second_slash.map_or((&self.name, ""), |(at, _)| (&self.name[..at], &self.name[at + 1..]))
    }
}

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.detail.is_empty() { "" } else { ": " };
        write!(out, "{} ({}{separator}{})", self.name, self.status, self.detail)
    }
}

pub struct Journal {
    folder: PathBuf,
    file: File,
}

impl Journal {
    /// With `keep`, also returns the folder's earlier results; without, they are dropped.
    pub fn open(folder: &Path, keep: bool) -> Result<(Self, Records)> {
        let path = folder.join(FILE_NAME);
        let file = fs::create_dir_all(folder)
            .and_then(|()| File::options().create(true).append(true).open(&path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        file.try_lock().with_context(|| format!("another run is using {}", folder.display()))?;
        if keep {
            // Ends a line that a killed run may have left unfinished.
            writeln!(&file)?;
        } else {
            file.set_len(0)?;
        }
        Ok((Self { folder: folder.into(), file }, merge(&[folder.into()])?))
    }

    pub fn append(&self, record: &Record) -> Result<()> {
        // One write, so that parallel jobs cannot mix their lines.
        let line = serde_json::to_string(record)? + "\n";
        (&self.file).write_all(line.as_bytes()).context("cannot write the journal")
    }

    pub fn log_path(&self, name: &str) -> Result<PathBuf> {
        let path = log_path(&self.folder, name);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        Ok(path)
    }
}

fn log_path(folder: &Path, name: &str) -> PathBuf {
    folder.join("logs").join(format!("{name}.log"))
}

/// Each test's newest result. A line cut short by a killed run is no result.
pub fn merge(folders: &[PathBuf]) -> Result<Records> {
    let mut all = Vec::new();
    for folder in folders {
        let bytes = fs::read(folder.join(FILE_NAME)).with_context(|| format!("no results in {}", folder.display()))?;
        let records = bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Record>(line).ok());
        all.extend(records.map(|record| {
            let log = (!record.command.is_empty()).then(|| log_path(folder, &record.name));
            Record { log, ..record }
        }));
    }
    all.sort_by_key(|record| record.finished);
    Ok(all.into_iter().map(|record| (record.name.clone(), record)).collect())
}
