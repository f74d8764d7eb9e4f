//! Lines of text, each with its process and thread.

use crate::output::Output;
use softwarp_runtime::system;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub struct CallLog {
    /// Absent for standard error.
    file: Option<Output>,
}

impl CallLog {
    /// `-` is standard error.
    pub fn new(path: &Path) -> Self {
        Self { file: (path != "-").then(|| Output::new(path)) }
    }

    /// One write for each line, to a file opened anew, so that threads and processes never mix theirs.
    pub fn write_line(&self, text: &str) {
        let line = format!("[{}:{}] {}\n", std::process::id(), system::thread_id(), text.replace('\n', "\n    "));
        match &self.file {
            Some(file) => {
                file.write(|path| File::options().append(true).create(true).open(path)?.write_all(line.as_bytes()))
            }
            None => drop(io::stderr().write_all(line.as_bytes())),
        }
    }
}
